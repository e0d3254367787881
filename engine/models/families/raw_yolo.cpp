// YOLOs that are exported without their last step, and so give a raw map for each stride.

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "engine/models/families/table_family.h"

namespace clnn {
namespace {

using Field = BoxLayout::Field;
using Coding = BoxLayout::Box;
using Layouts = std::vector<BoxLayout>;
using Strength = Fit::Strength;

constexpr size_t kSidesOfALevel = 6;  // Three anchors.

// Widths and heights in turn, from the finest stride to the coarsest.
BoxLayout anchored(Coding coding, const std::vector<float>& sides, int first_stride = 8) {
  BoxLayout layout{.fields = {Field::box, Field::objectness, Field::scores},
                   .box = coding,
                   .anchors_first = true};
  for (size_t at = 0; at < sides.size(); at += 2) {
    if (at % kSidesOfALevel == 0) {
      layout.strides.push_back(first_stride << layout.anchors.size());
      layout.anchors.emplace_back();
    }
    layout.anchors.back().push_back({sides[at], sides[at + 1]});
  }
  return layout;
}

// In pixels, from the metadata or from a weight that the cut has left behind.
std::vector<float> anchors_in_file(const Evidence& evidence) {
  std::vector<float> sides;
  const std::string text = evidence.metadata("anchors");
  constexpr const char* kDigits = "0123456789";
  for (size_t at = text.find_first_of(kDigits); at != text.npos;
       at = text.find_first_of(kDigits, at)) {
    const auto [end, error] =
        std::from_chars(&text[at], text.data() + text.size(), sides.emplace_back());
    at = std::max<size_t>(end - text.data(), at + 1);
  }
  for (const auto& [name, tensor] : evidence.model.initializers) {
    if (sides.empty() && name.ends_with("anchor_grid") && tensor.values->numeric() == Numeric::real)
      sides = tensor.values->reals();
  }
  const bool is_whole = sides.size() % kSidesOfALevel == 0 && sides.size() <= 5 * kSidesOfALevel;
  return is_whole ? sides : std::vector<float>();
}

Layouts with_anchors(const Evidence& evidence, Coding coding,
                     std::vector<std::vector<float>> usual) {
  if (std::vector<float> own = anchors_in_file(evidence); !own.empty()) usual = {std::move(own)};
  Layouts all;
  for (const std::vector<float>& sides : usual)
    all.push_back(anchored(coding, sides, sides.size() == 2 * kSidesOfALevel ? 16 : 8));
  return all;
}

std::vector<float> v3_anchors() {
  return {10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326};
}
std::vector<float> v4_anchors() {
  return {12, 16, 19, 36, 40, 28, 36, 75, 76, 55, 72, 146, 142, 110, 192, 243, 459, 401};
}
std::vector<float> four_level_anchors() {
  return {19,  27,  44,  40,  38,  94,  96,  68,  86,  152, 180, 137,
          140, 301, 303, 264, 238, 542, 436, 615, 739, 380, 925, 792};
}

// The versions share their shapes, and differ in their backbones.
enum class Version { v3, v4, v5, v7, unknown };

bool halves_by_pooling(const Evidence& evidence) {
  return std::ranges::any_of(evidence.model.nodes, [](const OnnxNode& node) {
    const auto found = node.attributes.find("strides");
    const auto* strides =
        found == node.attributes.end() ? nullptr : std::get_if<Shape>(&found->second);
    return node.type == "MaxPool" && strides != nullptr && *strides == Shape{2, 2};
  });
}

bool is_leaky(const Evidence& evidence) { return evidence.uses("LeakyRelu"); }

Version version_of(const Evidence& evidence, const BoxTable& table) {
  if (evidence.architecture.convolutions.empty()) return Version::unknown;
  const Convolution& stem = evidence.architecture.convolutions[0];
  const bool has_focus = stem.inputs == 12 || stem.x.size == 6;
  if (evidence.uses("Softplus") || evidence.uses("Mish"))
    return is_leaky(evidence) ? Version::v4 : Version::unknown;
  if (table.levels.size() == 2) {
    return !is_leaky(evidence) ? Version::v5 : stem.x.stride == 2 ? Version::v4 : Version::v3;
  }
  if (has_focus) return Version::v5;
  if (halves_by_pooling(evidence))  // YOLOv7-tiny starts with a stride, and has YOLOv5's anchors.
    return stem.x.stride == 1 ? Version::v7 : Version::v5;
  if (!is_leaky(evidence)) return Version::v5;
  return stem.x.stride == 1 ? Version::v3 : Version::unknown;
}

// YOLOv5-face's sixteen columns are also those of eleven classes, but its stem pools.
bool has_face_stem(const Evidence& evidence) {
  const std::vector<Convolution>& layers = evidence.architecture.convolutions;
  return layers.size() > 3 && layers[0].x.size == 3 && layers[0].x.stride == 2 &&
         layers[1].x.size == 1 && halves_by_pooling(evidence);
}

bool is_plain(const Evidence& evidence, const BoxTable& table) {
  const Origin width = origin_of(table[Field::box], {0, 2});
  return table.by_level && width.is_linear_layer() && !width.arithmetic &&
         evidence.outputs.size() == table.levels.size();
}

template <Version kVersion>
Fit tells_version(const Evidence& evidence, const BoxTable& table) {
  const Value scores = table[Field::scores];
  const bool is_one_layer =
      origin_of(scores, {2, scores.extent(1) - 1}).layer == origin_of(scores).layer;
  if (!is_plain(evidence, table) || !is_one_layer || version_of(evidence, table) != kVersion ||
      (table.class_count() == 11 && has_face_stem(evidence))) {
    return {};
  }
  return {Strength::graph, anchors_in_file(evidence).empty()
                               ? "it has three anchors a cell on this version's backbone"
                               : "it has three anchors a cell, and says which"};
}

Layouts v3(const Evidence& evidence) {
  return with_anchors(evidence, Coding::yolo_v3,
                      {v3_anchors(), {10, 14, 23, 27, 37, 58, 81, 82, 135, 169, 344, 319}});
}

Layouts v4(const Evidence& evidence) {
  Layouts all = with_anchors(evidence, Coding::yolo_v3,
                             {v4_anchors(), {23, 27, 37, 58, 81, 82, 81, 82, 135, 169, 344, 319}});
  for (BoxLayout& layout : all) {
    layout.centre_scales =
        layout.strides.size() == 2 ? std::vector{1.05F, 1.05F} : std::vector{1.2F, 1.1F, 1.05F};
  }
  return all;
}

Layouts v5(const Evidence& evidence) {
  return with_anchors(
      evidence, Coding::yolo_v5,
      {v3_anchors(), four_level_anchors(), {10, 14, 23, 27, 37, 58, 81, 82, 135, 169, 344, 319}});
}

Layouts v7(const Evidence& evidence) {
  return with_anchors(evidence, Coding::yolo_v5, {v4_anchors(), four_level_anchors()});
}

Layouts v5_face(const Evidence& evidence) {
  Layouts all =
      with_anchors(evidence, Coding::yolo_v5,
                   {{4, 5, 8, 10, 13, 16, 23, 29, 43, 55, 73, 105, 146, 217, 231, 300, 335, 433}});
  BoxLayout& raw = all[0];
  raw.fields = {Field::box, Field::objectness, Field::keypoints, Field::scores};
  raw.classes = 1;
  raw.keypoints = 5;
  raw.keypoint_coding = BoxLayout::Keypoints::anchors;
  all.push_back({.fields = raw.fields, .box = Coding::centred, .classes = 1, .keypoints = 5});
  // Decoded rows would also pass for raw ones.
  if (evidence.outputs.size() == 1 && !origin_of(evidence.outputs[0]).is_raw())
    all.erase(all.begin());
  return all;
}

Fit tells_v5_face(const Evidence& evidence, const BoxTable& table) {
  if (!table.levels.empty()) {
    return is_plain(evidence, table) && has_face_stem(evidence)
               ? Fit{Strength::graph,
                     "it has three anchors a cell with five landmarks, on YOLOv5-face's stem"}
               : Fit{};
  }
  const bool has_points = origin_of(table[Field::objectness]).is_score() &&
                          !origin_of(table[Field::keypoints]).sigmoid &&
                          origin_of(table[Field::scores]).is_score();
  return has_points ? Fit{Strength::graph, "each row has five landmarks between its two scores"}
                    : Fit{};
}

// A face's five landmarks, or a body's joints.
Layouts v7_pose(const Evidence& evidence) {
  Layouts all =
      with_anchors(evidence, Coding::yolo_v5,
                   {{4, 5, 6, 8, 10, 12, 15, 19, 23, 30, 39, 52, 72, 97, 123, 164, 209, 297},
                    four_level_anchors()});
  for (BoxLayout& layout : all) {
    layout.fields.push_back(Field::keypoints);
    layout.classes = 1;
    layout.keypoints = layout.strides.size() == 3 ? 5 : 17;
    layout.keypoint_values = 3;
    layout.keypoint_coding = BoxLayout::Keypoints::doubled;
  }
  return all;
}

Fit tells_v7_pose(const Evidence& evidence, const BoxTable& table) {
  const Value points = table[Field::keypoints];
  const bool is_apart =
      origin_of(points, {2, points.extent(1) - 1}).layer != origin_of(table[Field::box]).layer;
  return is_plain(evidence, table) && is_apart
             ? Fit{Strength::graph,
                   "it has three anchors a cell, and a layer of its own for keypoints"}
             : Fit{};
}

// The second is with a sum of the scores, as for Rockchip's accelerators.
Layouts v8(const Evidence& /*evidence*/) {
  Layouts all;
  for (const std::vector<int>& strides :
       {std::vector{8, 16, 32}, {8, 16, 32, 64}, {4, 8, 16, 32}}) {
    all.push_back({.strides = strides, .box = Coding::distances, .bins = 16, .cell_offset = 0.5F});
    all.push_back(all.back());
    all.back().fields.push_back(Field::unused);
  }
  return all;
}

bool has_v8_boxes(const BoxTable& table) {
  return has_one_origin(table[Field::box]) && has_one_origin(table[Field::scores]) &&
         origin_of(table[Field::box]).is_raw();
}

Fit tells_v8(const Evidence& evidence, const BoxTable& table) {
  const std::string task = evidence.metadata("task");
  // One layer for both could be anything of that width.
  const bool is_apart = origin_of(table[Field::box]).layer != origin_of(table[Field::scores]).layer;
  return has_v8_boxes(table) && (task == "detect" || (task.empty() && is_apart))
             ? Fit{Strength::graph,
                   "it has sixteen bins for each side, and scores, for each stride"}
             : Fit{};
}

Layouts v8_pose(const Evidence& evidence) {
  std::vector<std::pair<int, int>> shapes{{17, 3}, {5, 3}};
  if (std::pair<int, int> stated; std::sscanf(evidence.metadata("kpt_shape").c_str(), "[%3d, %1d]",
                                              &stated.first, &stated.second) == 2 &&
                                  stated.first > 0 && (stated.second == 2 || stated.second == 3)) {
    shapes = {stated};
  }
  Layouts all;
  for (const auto& [points, values] : shapes) {
    all.push_back(v8(evidence)[0]);
    all.back().fields.push_back(Field::keypoints);
    all.back().classes = shapes.size() == 1 ? 0 : 1;
    all.back().keypoints = points;
    all.back().keypoint_values = values;
    all.back().keypoint_coding = BoxLayout::Keypoints::doubled;
  }
  return all;
}

Fit tells_v8_pose(const Evidence& evidence, const BoxTable& table) {
  const bool is_apart =
      origin_of(table[Field::keypoints]).layer != origin_of(table[Field::scores]).layer;
  return has_v8_boxes(table) && origin_of(table[Field::keypoints]).is_raw() &&
                 (is_apart || evidence.metadata("task") == "pose")
             ? Fit{Strength::graph,
                   "it has sixteen bins for each side, scores and keypoints, for each stride"}
             : Fit{};
}

Layouts yolox(const Evidence& /*evidence*/) {
  Layouts all(2, {.strides = {8, 16, 32},
                  .fields = {Field::box, Field::objectness, Field::scores},
                  .box = Coding::offsets});
  all[1].strides.push_back(64);
  return all;
}

Fit tells_yolox(const Evidence& /*evidence*/, const BoxTable& table) {
  const Origin objectness = origin_of(table[Field::objectness]);
  const bool is_apart = objectness.layer != origin_of(table[Field::box]).layer &&
                        has_one_origin(table[Field::box]) && has_one_origin(table[Field::scores]) &&
                        objectness.layer != origin_of(table[Field::scores]).layer;
  return origin_of(table[Field::box], {0, 2}).is_raw() && objectness.sigmoid &&
                 (is_apart || !table.by_level)
             ? Fit{Strength::graph, "it has one row for each grid cell, straight from convolutions"}
             : Fit{};
}

}  // namespace

std::vector<Family> raw_yolo_families() {
  return {
      table_family({"yolox", kYoloxRecipe, 0.3F, 0.45F, yolox, tells_yolox}),
      table_family({"yolov3-raw", kYoloRecipe, 0.25F, 0.45F, v3, tells_version<Version::v3>}),
      table_family({"yolov4-raw", kYoloRecipe, 0.25F, 0.45F, v4, tells_version<Version::v4>}),
      table_family({"yolov5-raw", kYoloRecipe, 0.25F, 0.45F, v5, tells_version<Version::v5>}),
      table_family({"yolov7-raw", kYoloRecipe, 0.25F, 0.45F, v7, tells_version<Version::v7>}),
      table_family({"yolov5-face", kYoloRecipe, 0.3F, 0.5F, v5_face, tells_v5_face, "face"}),
      table_family({"yolov7-raw-pose", kYoloRecipe, 0.25F, 0.45F, v7_pose, tells_v7_pose}),
      table_family({"yolov8-raw", kYoloRecipe, 0.25F, 0.7F, v8, tells_v8}),
      table_family({"yolov8-raw-pose", kYoloRecipe, 0.25F, 0.7F, v8_pose, tells_v8_pose}),
  };
}

}  // namespace clnn
