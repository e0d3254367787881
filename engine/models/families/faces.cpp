// Face detectors. Each has a head that only its own framework makes.

#include "engine/models/families/table_family.h"

namespace clnn {
namespace {

using Field = BoxLayout::Field;
using Coding = BoxLayout::Box;
using Scores = BoxLayout::Scores;
using Layouts = std::vector<BoxLayout>;
using Anchors = std::vector<std::vector<BoxLayout::Anchor>>;

Anchors squares(const std::vector<std::vector<float>>& sides) {
  Anchors anchors;
  for (const std::vector<float>& level : sides) {
    anchors.emplace_back();
    for (const float side : level) anchors.back().push_back({side, side});
  }
  return anchors;
}

// So many for each stride, where their size does not matter.
Anchors counted(const std::vector<size_t>& counts) {
  Anchors anchors;
  for (const size_t count : counts) anchors.emplace_back(count, BoxLayout::Anchor{1, 1});
  return anchors;
}

auto implied(const char* reason) {
  return [reason](const Evidence&, const BoxTable&) { return Fit{Fit::Strength::graph, reason}; };
}

// Other frameworks' maps for each stride may have these shapes, and code their boxes otherwise.
auto implied_if_joined(const char* reason) {
  return [reason](const Evidence&, const BoxTable& table) {
    return table.by_level ? Fit{} : Fit{Fit::Strength::graph, reason};
  };
}

Layouts scrfd(const Evidence& /*evidence*/) {
  Layouts all;
  for (const bool has_points : {true, false}) {
    BoxLayout layout{.strides = {8, 16, 32},
                     .anchors = counted({2, 2, 2}),
                     .fields = {Field::scores, Field::box},
                     .box = Coding::distances,
                     .classes = 1,
                     .keypoints = 5};
    if (has_points) layout.fields.push_back(Field::keypoints);
    all.push_back(layout);
    layout.strides = {8, 16, 32, 64, 128};
    layout.anchors.clear();
    all.push_back(layout);
  }
  return all;
}

BoxLayout with_priors(std::vector<int> strides, const std::vector<std::vector<float>>& sides) {
  return {.strides = std::move(strides),
          .anchors = squares(sides),
          .fields = {Field::box, Field::scores, Field::keypoints},
          .box = Coding::priors,
          .cell_offset = 0.5F,
          .scores = Scores::softmax,
          .keypoints = 5};
}

BoxLayout with_ultraface_priors() {
  return with_priors({8, 16, 32, 64}, {{10, 16, 24}, {32, 48}, {64, 96}, {128, 192, 256}});
}

// The second is for the slim and RFB backbones.
Layouts retinaface(const Evidence& /*evidence*/) {
  return {with_priors({8, 16, 32}, {{16, 32}, {64, 128}, {256, 512}}), with_ultraface_priors()};
}

Layouts ultraface(const Evidence& /*evidence*/) {
  BoxLayout layout = with_ultraface_priors();
  layout.fields = {Field::scores, Field::box};
  layout.cells_span_input = true;
  return {layout};
}

Fit tells_ultraface(const Evidence& /*evidence*/, const BoxTable& table) {
  return origin_of(table[Field::box]).is_raw() && !table.by_level
             ? Fit{Fit::Strength::graph, "it has scores and offsets for UltraFace's priors"}
             : Fit{};
}

Layouts yunet(const Evidence& /*evidence*/) {
  return {{.strides = {8, 16, 32},
           .fields = {Field::scores, Field::objectness, Field::box, Field::keypoints},
           .box = Coding::offsets,
           .scores = Scores::none,
           .geometric_mean = true,
           .classes = 1,
           .keypoints = 5}};
}

Layouts yunet_2021(const Evidence& /*evidence*/) {
  BoxLayout layout = with_ultraface_priors();
  layout.fields = {Field::box, Field::keypoints, Field::scores, Field::objectness};
  layout.geometric_mean = true;
  layout.classes = 1;
  return {layout};
}

// For the front camera, the back camera, and the full range.
Layouts blazeface(const Evidence& /*evidence*/) {
  Layouts all(3, {.strides = {8, 16},
                  .anchors = counted({2, 6}),
                  .fields = {Field::box, Field::keypoints, Field::scores},
                  .box = Coding::pixels,
                  .cell_offset = 0.5F,
                  .classes = 1,
                  .keypoints = 6});
  all[1].strides = {16, 32};
  all[2].strides = {4};
  all[2].anchors.clear();
  return all;
}

Layouts centerface(const Evidence& /*evidence*/) {
  return {{.strides = {4},
           .fields = {Field::scores, Field::size, Field::centre, Field::keypoints},
           .box = Coding::offsets,
           .cell_offset = 0.5F,
           .y_first = true,
           .classes = 1,
           .keypoints = 5,
           .keypoint_coding = BoxLayout::Keypoints::in_box}};
}

// A single output of these widths would be another's.
auto implied_if_apart(const char* reason) {
  return [reason](const Evidence& evidence, const BoxTable& table) {
    const size_t each =
        table.by_level ? evidence.outputs.size() / table.levels.size() : evidence.outputs.size();
    return each > 1 ? Fit{Fit::Strength::graph, reason} : offered_if(false);
  };
}

constexpr Recipe kScrfdRecipe{.mean = {127.5F, 127.5F, 127.5F}, .std = {128, 128, 128}};
constexpr Recipe kBgrBytes{.color_order = ColorOrder::bgr};

}  // namespace

std::vector<Family> face_families() {
  Family retina = table_family(
      {"retinaface", resized(kCaffeRecipe, ResizeMode::shrink, {1280, 1280}), 0.5F, 0.4F,
       retinaface,
       implied_if_joined("it has offsets, scores and five landmarks for RetinaFace's priors"),
       "face"});
  retina.stretches_if_fixed = true;
  return {
      table_family({"scrfd", padded(kScrfdRecipe), 0.5F, 0.4F, scrfd,
                    implied_if_apart("it has a score and four distances for SCRFD's anchors"),
                    "face"}),
      retina,
      table_family({"ultraface", resized(kUltraFaceRecipe, ResizeMode::stretch, {320, 240}), 0.6F,
                    0.3F, ultraface, tells_ultraface, "face"}),
      table_family({"yunet", resized(kBgrBytes, ResizeMode::shrink, {640, 640}), 0.6F, 0.3F, yunet,
                    implied_if_apart("it has two scores, a box and five landmarks for each stride"),
                    "face"}),
      table_family({"yunet-2021",
                    {},
                    0.6F,
                    0.3F,
                    yunet_2021,
                    implied("it has a box with five landmarks, scores and an IoU for each prior"),
                    "face"}),
      table_family({"blazeface", padded(kCentredRecipe, {128, 128}), 0.5F, 0.3F, blazeface,
                    implied_if_apart("it has a box with six landmarks for BlazeFace's anchors"),
                    "face"}),
      table_family({"centerface", resized({}, ResizeMode::shrink_to_multiple, {1280, 1280}), 0.5F,
                    0.3F, centerface,
                    implied_if_apart("it has maps of centres, sizes, offsets and five landmarks"),
                    "face"}),
  };
}

}  // namespace clnn
