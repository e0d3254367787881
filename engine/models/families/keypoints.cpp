// Models that find the keypoints of the one thing that their picture shows.

#include <algorithm>
#include <cmath>

#include "engine/models/class_names.h"
#include "engine/models/family.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

constexpr int64_t kMostKeypoints = 1000;

// Each row of `table` is decoded into a keypoint.
Head keypoint_head(Value table, std::function<Keypoint(std::span<const float> row)> decode) {
  const auto columns = static_cast<size_t>(table.extent(1));
  const int64_t count = table.extent(0);
  return {
      .outputs = {table},
      .decode =
          [columns, decode = std::move(decode)](const Job& job, const Selection& /*selection*/) {
            const std::span values = checked_finite(job.output(0));
            Verdict verdict;
            for (size_t at = 0; at < values.size(); at += columns) {
              Keypoint& point = verdict.keypoints.emplace_back(decode(values.subspan(at, columns)));
              point.confidence = std::clamp(point.confidence, 0.0F, 1.0F);
            }
            return Results{.verdicts = {verdict}};
          },
      .skeleton = usual_skeleton(count)};
}

bool is_real(Value output) { return output.numeric() == Numeric::real && output.size() > 0; }

// Coordinates.

// x and y in turn, from 0 to 1. PFLD gives a map for its training before them.
std::optional<Fit> fit_fractions(const Evidence& evidence) {
  const Value output = evidence.outputs.back();
  const size_t count = evidence.outputs[0].rank() == 4 && output.rank() < 4 ? 2 : 1;
  const bool is_flat = output.rank() > 0 && (std::ranges::max(output.shape()) == output.size() ||
                                             (output.rank() <= 3 && output.shape().back() == 2));
  if (evidence.outputs.size() != count || !is_real(output) || !is_flat || output.size() % 2 != 0 ||
      output.size() < 8 || output.size() > 2 * kMostKeypoints || origin_of(output).softmax) {
    return {};
  }
  return Fit{};
}

Head head_fractions(const Evidence& evidence) {
  const Value output = evidence.outputs.back();
  return keypoint_head(reshape(output, {output.size() / 2, 2}), [input = evidence.input](auto row) {
    return Keypoint{
        {row[0] * static_cast<float>(input.width), row[1] * static_cast<float>(input.height)}};
  });
}

// The points, as x, y and depth in pixels, then a logit of there being a face.
std::optional<std::pair<Value, Value>> mesh_outputs(const Evidence& evidence) {
  constexpr int64_t kPoints = 468;
  std::vector<Value> outputs = evidence.outputs;
  std::ranges::sort(outputs, std::greater(), &Value::size);
  if (outputs.size() != 2 || outputs[0].size() != 3 * kPoints || outputs[1].size() != 1 ||
      !std::ranges::all_of(outputs, is_real)) {
    return {};
  }
  return std::pair(reshape(outputs[0], {kPoints, 3}), reshape(outputs[1], {1, 1}));
}

std::optional<Fit> fit_mesh(const Evidence& evidence) {
  return mesh_outputs(evidence) ? std::optional(Fit{}) : std::nullopt;
}

Head head_mesh(const Evidence& evidence) {
  const auto [points, presence] = mesh_outputs(evidence).value();
  const Value table =
      concat({slice(points, 1, 0, 2), expand(with_sigmoid(presence), {points.extent(0), 1})}, 1);
  return keypoint_head(table, [](auto row) { return Keypoint{{row[0], row[1]}, row[2]}; });
}

std::optional<Fit> fit_movenet(const Evidence& evidence) {
  if (evidence.outputs.size() != 1 || evidence.outputs[0].shape() != Shape{1, 1, 17, 3}) return {};
  return evidence.uses("ArgMax") ? Fit{Strength::graph, "it picks y, x and a score for 17 joints"}
                                 : Fit{};
}

Head head_movenet(const Evidence& evidence) {
  return keypoint_head(reshape(evidence.outputs[0], {17, 3}), [input = evidence.input](auto row) {
    return Keypoint{
        {row[1] * static_cast<float>(input.width), row[0] * static_cast<float>(input.height)},
        row[2]};
  });
}

// Heat maps. Their peaks are found on the device, so a few numbers come back for each.

Value reduced(Value x, op::Reduce::Kind kind, size_t axis) {
  return add_node(op::Reduce{kind, axis}, {x});
}

// [keypoints, height, width].
std::optional<Value> heat_maps(const Evidence& evidence) {
  Value maps = evidence.outputs[0];
  if (evidence.outputs.size() != 1 || maps.rank() != 4 || maps.extent(0) != 1 || !is_real(maps))
    return {};
  const auto has_shape_of_input = [&](Value each) {
    return each.extent(2) * evidence.input.width == each.extent(3) * evidence.input.height;
  };
  const Value rotated = transpose(maps, {0, 3, 1, 2});
  if (has_shape_of_input(rotated) && (evidence.channels_last || !has_shape_of_input(maps)))
    maps = rotated;
  if (!has_shape_of_input(maps) || maps.extent(1) < 4 || maps.extent(1) > kMostKeypoints ||
      maps.extent(3) < 8 || maps.extent(3) > evidence.input.width || origin_of(maps).softmax) {
    return {};
  }
  return reshape(maps, {maps.extent(1), maps.extent(2), maps.extent(3)});
}

struct Peaks {
  explicit Peaks(Value maps)
      : flat(reshape(maps, {maps.extent(0), maps.extent(1) * maps.extent(2)})),
        index(reduced(flat, op::Reduce::Kind::arg_max, 1)),
        // Apart, as 16-bit floats do not hold the index.
        y(index / index.make_scalar(static_cast<double>(maps.extent(2)))),
        x(index - y * static_cast<double>(maps.extent(2))) {}

  Value at(Value values, int64_t step = 0) const {
    return add_node(op::Gather{1},
                    {reshape(values, flat.shape()), index + static_cast<double>(step)});
  }

  Value flat;
  Value index;
  Value y;
  Value x;
};

std::optional<Fit> fit_heat_maps(const Evidence& evidence) {
  return heat_maps(evidence) ? std::optional(Fit{}) : std::nullopt;
}

// A peak lies a quarter of a cell towards its higher neighbour.
Head head_heat_maps(const Evidence& evidence) {
  const Value maps = heat_maps(evidence).value();
  const Peaks peaks(maps);
  const int64_t width = maps.extent(2);
  const Value table = concat(
      {convert(peaks.x, Numeric::real), convert(peaks.y, Numeric::real), peaks.at(maps),
       peaks.at(maps, 1) - peaks.at(maps, -1), peaks.at(maps, width) - peaks.at(maps, -width)},
      1);
  const float stride = static_cast<float>(evidence.input.width) / static_cast<float>(width);
  return keypoint_head(table, [stride](auto row) {
    const auto towards = [](float slope) { return slope == 0 ? 0 : std::copysign(0.25F, slope); };
    return Keypoint{{(row[0] + towards(row[3])) * stride, (row[1] + towards(row[4])) * stride},
                    row[2]};
  });
}

// OpenSeeFace has 66 maps, then their offsets down and across.
constexpr int64_t kOpenSeeFacePoints = 66;

std::optional<Fit> fit_openseeface(const Evidence& evidence) {
  const auto maps = heat_maps(evidence);
  if (!maps || maps->extent(0) != 3 * kOpenSeeFacePoints || maps->extent(2) != 28) return {};
  return Fit{Strength::graph, "it has 66 heat maps with their offsets"};
}

Head head_openseeface(const Evidence& evidence) {
  const Value maps = heat_maps(evidence).value();
  const auto part = [&](int64_t number) {
    return slice(maps, 0, number * kOpenSeeFacePoints, kOpenSeeFacePoints);
  };
  const Peaks peaks(part(0));
  const Value table = concat({convert(peaks.x, Numeric::real), convert(peaks.y, Numeric::real),
                              peaks.at(part(0)), peaks.at(part(2)), peaks.at(part(1))},
                             1);
  const auto last_pixel = static_cast<float>(evidence.input.width - 1);
  const auto last_cell = static_cast<float>(maps.extent(2) - 1);
  return keypoint_head(table, [=](auto row) {
    const auto place = [&](float cell, float offset) {
      const float share = std::clamp(offset, 1e-6F, 1 - 1e-6F);
      return last_pixel * (cell / last_cell + std::log(share / (1 - share)) / 16);
    };
    return Keypoint{{place(row[0], row[3]), place(row[1], row[4])}, row[2]};
  });
}

// SimCC has a row of scores along each side, at twice the input's resolution.
std::optional<std::pair<Value, Value>> simcc_outputs(const Evidence& evidence) {
  if (evidence.outputs.size() != 2 || !std::ranges::all_of(evidence.outputs, is_real)) return {};
  for (size_t first = 0; first < 2; ++first) {
    const Value across = evidence.outputs[first];
    const Value down = evidence.outputs[1 - first];
    const int64_t count = across.rank() == 3 ? across.extent(1) : 0;
    if (across.shape() == Shape{1, count, int64_t{2} * evidence.input.width} &&
        down.shape() == Shape{1, count, int64_t{2} * evidence.input.height}) {
      return std::pair(reshape(across, {count, across.extent(2)}),
                       reshape(down, {count, down.extent(2)}));
    }
  }
  return {};
}

std::optional<Fit> fit_simcc(const Evidence& evidence) {
  if (!simcc_outputs(evidence)) return {};
  return Fit{Strength::graph, "it has scores along each side for each keypoint, as RTMPose has"};
}

Head head_simcc(const Evidence& evidence) {
  using Kind = op::Reduce::Kind;
  const auto [across, down] = simcc_outputs(evidence).value();
  const Value table =
      concat({convert(reduced(across, Kind::arg_max, 1), Numeric::real),
              convert(reduced(down, Kind::arg_max, 1), Numeric::real),
              compute(Opcode::min, {reduced(across, Kind::max, 1), reduced(down, Kind::max, 1)})},
             1);
  return keypoint_head(table, [](auto row) { return Keypoint{{row[0] / 2, row[1] / 2}, row[2]}; });
}

constexpr Recipe around(Recipe recipe, float scale, Size input,
                        ResizeMode resize = ResizeMode::stretch) {
  recipe.crop_scale = scale;
  return resized(recipe, resize, input);
}

}  // namespace

std::vector<Family> keypoint_families() {
  constexpr Size kBody{192, 256};
  return {
      {.preset = "keypoints",
       .task = Task::classify,
       .recipe = around(kUnitRecipe, 1, {112, 112}),
       .fit = fit_fractions,
       .head = head_fractions,
       .needs_recipe = true},
      {.preset = "keypoints-heat-maps",
       .task = Task::classify,
       .recipe = around(kImageNetRecipe, 1.25F, kBody),
       .fit = fit_heat_maps,
       .head = head_heat_maps},
      {.preset = "keypoints-simcc",
       .task = Task::classify,
       .recipe = around(kImageNetRecipe, 1.25F, kBody),
       .fit = fit_simcc,
       .head = head_simcc},
      {.preset = "movenet",
       .task = Task::classify,
       .recipe = around({}, 1.25F, {192, 192}, ResizeMode::letterbox),
       .fit = fit_movenet,
       .head = head_movenet},
      {.preset = "face-mesh",
       .task = Task::classify,
       .recipe = around(kCentredRecipe, 1.5F, {192, 192}),
       .fit = fit_mesh,
       .head = head_mesh,
       .fingerprints = {0x73b96f9004f5be84}},
      {.preset = "openseeface",
       .task = Task::classify,
       .recipe = around(kImageNetRecipe, 1.2F, {224, 224}),
       .fit = fit_openseeface,
       .head = head_openseeface},
  };
}

}  // namespace clnn
