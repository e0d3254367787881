// Small detectors that give raw maps for each stride: NanoDet, PicoDet and FastestDet. And
// those that a side file describes.

#include <cmath>

#include "engine/models/candidates.h"
#include "engine/models/families/table_family.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

using Field = BoxLayout::Field;

// The distances to the four sides count from `cell_offset` into each cell.
auto binned(float cell_offset) {
  return [cell_offset](const Evidence& /*evidence*/) {
    std::vector<BoxLayout> all;
    for (const std::vector<int>& strides :
         {std::vector{8, 16, 32}, {8, 16, 32, 64}, {8, 16, 32, 64, 128}}) {
      all.push_back({.strides = strides,
                     .fields = {Field::scores, Field::box},
                     .box = BoxLayout::Box::distances,
                     .bins = 8,
                     .cell_offset = cell_offset});
    }
    return all;
  };
}

template <bool kPicoDet>
Fit tells_by_level(const Evidence& evidence, const BoxTable& table) {
  const bool is_picodet =
      !evidence.uses("LeakyRelu") &&
      (evidence.uses("HardSigmoid") || evidence.uses("HardSwish") || evidence.is_from_paddle());
  if (evidence.outputs.size() != 2 * table.levels.size() || is_picodet != kPicoDet) return {};
  return {Strength::graph, kPicoDet
                               ? "it has scores and eight bins for each side, on PicoDet's backbone"
                               : "it has scores and eight bins for each side, for each stride"};
}

Fit tells_nanodet_plus(const Evidence& evidence, const BoxTable& table) {
  const bool scores_first = evidence.outputs.size() == 1 &&
                            origin_of(table[Field::scores]).is_score() &&
                            origin_of(table[Field::box]).is_raw();
  return scores_first ? Fit{Strength::graph, "each grid cell has scores, then binned distances"}
                      : Fit{};
}

Family described() {
  Family family =
      table_family({"described", kUnitRecipe, 0.25F, 0.45F,
                    [](const Evidence& evidence) {
                      return std::vector<BoxLayout>(evidence.side_file.decoder.empty() ? 0 : 1);
                    },
                    [](const Evidence&, const BoxTable&) {
                      return Fit{Strength::layout, "its side file describes its outputs"};
                    }});
  family.needs_recipe = true;
  return family;
}

// As YOLO-NAS, DAMO-YOLO and PP-YOLOE give them, each for pixels of its own.
Family corners_and_scores() {
  Family family =
      table_family({"corners", kYoloRecipe, 0.25F, 0.7F,
                    [](const Evidence& evidence) {
                      return std::vector<BoxLayout>(evidence.outputs.size() == 2 ? 1 : 0);
                    },
                    [](const Evidence&, const BoxTable&) { return Fit{}; }});
  family.needs_recipe = true;
  return family;
}

std::optional<Fit> fit_fastestdet(const Evidence& evidence) {
  const Value maps = evidence.outputs[0];
  if (evidence.outputs.size() != 1 || maps.rank() != 4 || maps.extent(0) != 1 ||
      maps.extent(1) < 6 || maps.numeric() != Numeric::real || maps.size() == 0 ||
      maps.extent(3) * 8 > evidence.input.width) {
    return {};
  }
  const bool told = origin_of(maps).sigmoid && origin_of(maps, {0, 1, 0, 0}).is_raw() &&
                    origin_of(maps, {0, 5, 0, 0}).softmax;
  return told ? Fit{Strength::graph,
                    "its one map has an objectness, a box and a softmax over the classes"}
              : offered_if(false);
}

Head head_fastestdet(const Evidence& evidence) {
  const Value maps = evidence.outputs[0];
  const int64_t columns = maps.extent(3);
  const int64_t lines = maps.extent(2);
  const Value rows = transpose(reshape(maps, {maps.extent(1), lines * columns}), {1, 0});
  const auto power = [](Value x, double exponent) {
    return compute(Opcode::pow, {x, x.make_scalar(exponent)});
  };
  const auto width = static_cast<float>(evidence.input.width);
  const auto height = static_cast<float>(evidence.input.height);
  return box_head(
      {power(slice(rows, 1, 5, rows.extent(1) - 5), 0.4), power(slice(rows, 1, 0, 1), 0.6),
       slice(rows, 1, 1, 4)},
      [=](const Candidate& candidate) {
        const std::span box = candidate.payload;
        const auto [y, x] = std::div(int64_t{candidate.row}, columns);
        return centred(
            candidate,
            (static_cast<float>(x) + std::tanh(box[0])) * width / static_cast<float>(columns),
            (static_cast<float>(y) + std::tanh(box[1])) * height / static_cast<float>(lines),
            width / (1 + std::exp(-box[2])), height / (1 + std::exp(-box[3])));
      });
}

constexpr Recipe kNanoDetRecipe{.color_order = ColorOrder::bgr,
                                .mean = {103.53F, 116.28F, 123.675F},
                                .std = {57.375F, 57.12F, 58.395F}};

}  // namespace

std::vector<Family> grid_families() {
  return {
      table_family(
          {"nanodet", padded(kNanoDetRecipe), 0.35F, 0.6F, binned(0.5F), tells_by_level<false>}),
      table_family({"nanodet-plus", kNanoDetRecipe, 0.35F, 0.6F, binned(0), tells_nanodet_plus}),
      table_family({"picodet", kImageNetRecipe, 0.4F, 0.6F, binned(0.5F), tells_by_level<true>}),
      {"fastestdet",
       Task::detect,
       {.color_order = ColorOrder::bgr, .std = {255, 255, 255}},
       0.65F,
       0.45F,
       fit_fastestdet,
       head_fastestdet},
      corners_and_scores(),
      described(),
  };
}

}  // namespace clnn
