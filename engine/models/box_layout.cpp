#include "engine/models/box_layout.h"

#include "engine/models/json_fields.h"

namespace clnn {
namespace {

using Json = JsonFields::Json;

constexpr size_t kMostStrides = 8;
constexpr size_t kMostAnchors = 64;
constexpr size_t kMostFields = 6;

constexpr std::array kFieldNames{"box",    "centre",    "size",  "objectness",
                                 "scores", "keypoints", "unused"};
constexpr std::array kBoxNames{"corners", "centred", "distances", "offsets",
                               "priors",  "pixels",  "yolo-v3",   "yolo-v5"};
constexpr std::array kKeypointNames{"as-centre", "anchors", "doubled", "in-box"};
constexpr std::array kScoreNames{"sigmoid", "softmax", "none"};

// A number stands for a square.
std::vector<std::vector<BoxLayout::Anchor>> anchors_in(const Json& all) {
  constexpr const char* kForm =
      R"("anchors" must have a list for each stride, like [[16, 32], [[40, 60], [90, 50]]])";
  const auto is_side = [](const Json& side) {
    return side.is_number() && side.get<double>() > 0 && side.get<double>() < 1e6;
  };
  require(all.is_array(), "{}", kForm);
  std::vector<std::vector<BoxLayout::Anchor>> anchors;
  for (const Json& level : all) {
    require(level.is_array() && !level.empty() && level.size() <= kMostAnchors, "{}", kForm);
    anchors.emplace_back();
    for (const Json& each : level) {
      const Json sides = each.is_array() ? each : Json::array({each, each});
      require(sides.size() == 2 && std::ranges::all_of(sides, is_side), "{}", kForm);
      anchors.back().push_back({sides[0], sides[1]});
    }
  }
  return anchors;
}

}  // namespace

BoxLayout with_fields(BoxLayout layout, const std::string& json) {
  if (json.empty()) return layout;
  const Json object = Json::parse(json);
  JsonFields fields(object);
  fields.read("strides", layout.strides, "[8, 16, 32]");
  if (const Json* anchors = fields.find("anchors")) layout.anchors = anchors_in(*anchors);
  if (const Json* names = fields.find("fields")) {
    require(names->is_array() && names->size() <= kMostFields,
            R"("fields" must be like ["box", "objectness", "scores"])");
    layout.fields.clear();
    for (const Json& name : *names)
      layout.fields.push_back(JsonFields::choice<BoxLayout::Field>("fields", name, kFieldNames));
  }
  fields.read_choice<BoxLayout::Box>("box", layout.box, kBoxNames);
  fields.read_number("bins", layout.bins, 1, 256);
  fields.read_number("cell-offset", layout.cell_offset, -1, 1);
  fields.read("cells-span-input", layout.cells_span_input, "true");
  fields.read("variances", layout.variances, "[0.1, 0.2]");
  fields.read("centre-scales", layout.centre_scales, "[1.2, 1.1, 1.05]");
  fields.read("in-fractions", layout.in_fractions, "true");
  fields.read("y-first", layout.y_first, "true");
  fields.read("anchors-first", layout.anchors_first, "true");
  fields.read_choice<BoxLayout::Scores>("scores", layout.scores, kScoreNames);
  fields.read("geometric-mean", layout.geometric_mean, "true");
  fields.read_number("classes", layout.classes, 0, 1e6);
  fields.read_number("keypoints", layout.keypoints, 0, 1000);
  fields.read_number("keypoint-values", layout.keypoint_values, 2, 3);
  fields.read_choice<BoxLayout::Keypoints>("keypoint-coding", layout.keypoint_coding,
                                           kKeypointNames);
  fields.refuse_other_keys();
  require(
      layout.strides.size() <= kMostStrides &&
          std::ranges::all_of(layout.strides, [](int each) { return each > 0 && each <= 8192; }),
      R"("strides" must be at most {} numbers from 1 to 8192)", kMostStrides);
  return layout;
}

}  // namespace clnn
