// Models that give a value to each pixel: relative depth, or the alpha of a matte.

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/models/family.h"
#include "engine/vision/placement.h"

namespace clnn {
namespace {

// What a model's map holds.
enum class Reading { depth, alpha, alpha_logit, person_class };

// As [1, channels, height, width]. Later outputs are the side maps of deep supervision.
std::optional<Value> map_of(const Evidence& evidence, Reading reading) {
  Value map = evidence.outputs[0];
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    if (evidence.output_name(i) == "pha") map = evidence.outputs[i];
  }
  if (map.numeric() != Numeric::real || map.size() == 0) return {};
  if (map.rank() == 3) map = reshape(map, {map.extent(0), 1, map.extent(1), map.extent(2)});
  if (map.rank() != 4 || map.extent(0) != 1) return {};
  if (map.extent(3) < map.extent(1)) map = transpose(map, {0, 3, 1, 2});
  constexpr int64_t kCoarsestStride = 16;
  const int64_t height = map.extent(2);
  const int64_t width = map.extent(3);
  const Size input = evidence.input;
  const int64_t stride = ceil_div(input.width, width);
  const bool covers_input =
      width <= input.width && stride <= kCoarsestStride &&
      std::abs(height * input.width - width * input.height) <= stride * std::max(height, width);
  if (!covers_input || map.extent(1) > (reading == Reading::person_class ? 2 : 1)) return {};
  return map;
}

// A map is no evidence, but its last nodes rule some readings out.
std::optional<Fit> fit(const Evidence& evidence, Reading reading) {
  const std::optional<Value> map = map_of(evidence, reading);
  if (!map) return {};
  const Origin origin = origin_of(*map);
  switch (reading) {
    case Reading::depth: return offered_if(!origin.is_score());
    case Reading::alpha: return offered_if(origin.is_score());
    case Reading::alpha_logit: return offered_if(!origin.arithmetic);
    case Reading::person_class: return offered_if(origin.is_score() || map->extent(1) == 2);
  }
  return {};
}

std::optional<Fit> fit_rvm(const Evidence& evidence) {
  if (!map_of(evidence, Reading::alpha)) return {};
  const auto has = [](const std::vector<OnnxPort>& ports, const char* name) {
    return std::ranges::count(ports, name, &OnnxPort::name) > 0;
  };
  const OnnxModel& model = evidence.model;
  if (has(model.outputs, "pha") && has(model.inputs, "r1i") && has(model.outputs, "r4o"))
    return Fit{Fit::Strength::telling_shape, "it has Robust Video Matting's alpha and four states"};
  return offered_if(has(model.outputs, "pha"));
}

Value values_of(Value map, Reading reading) {
  const Origin origin = origin_of(map);
  const bool is_probability = origin.sigmoid || origin.softmax;
  if (map.extent(1) == 2) {
    const Value person = slice(map, 1, 1, 1);
    return is_probability ? person : sigmoid(person - slice(map, 1, 0, 1));
  }
  return reading == Reading::alpha_logit && !is_probability ? sigmoid(map) : map;
}

void limit_to_alpha(std::vector<float>& values) {
  constexpr float kOvershoot = 0.25F;  // Cubic resizing has some, and a logit far more.
  for (float& value : values) {
    require(
        value >= -kOvershoot && value <= 1 + kOvershoot,
        "the model's matte holds {:.3g}, where alpha is from 0 to 1; check the preset: birefnet "
        "reads logits, and depth-anything depth",
        value);
    value = std::clamp(value, 0.0F, 1.0F);
  }
}

Head head(const Evidence& evidence, Reading reading) {
  const Value map = values_of(map_of(evidence, reading).value(), reading);
  const MapKind kind = reading == Reading::depth ? MapKind::depth : MapKind::matte;
  const Box area = to_box({0, 0, evidence.input.width, evidence.input.height});
  const Size size{static_cast<int>(map.extent(3)), static_cast<int>(map.extent(2))};
  const auto decode = [=](const Job& job, const Selection& /*selection*/) {
    const std::span output = checked_finite(job.output(0));
    std::vector values(output.begin(), output.end());
    if (kind == MapKind::matte) limit_to_alpha(values);
    return Results{.map = ValueGrid{area, size,
                                    std::make_shared<const std::vector<float>>(std::move(values))}};
  };
  return {.outputs = {map}, .decode = decode, .map_kind = kind};
}

Family family(std::string_view preset, Reading reading, const Recipe& pixels, Size size,
              std::vector<uint64_t> fingerprints = {}) {
  return {.preset = preset,
          .task = Task::map,
          .recipe = resized(pixels, ResizeMode::stretch, size),
          .fit = [reading](const Evidence& evidence) { return fit(evidence, reading); },
          .head = [reading](const Evidence& evidence) { return head(evidence, reading); },
          .fingerprints = std::move(fingerprints)};
}

}  // namespace

std::vector<Family> map_families() {
  constexpr Recipe kIsNetRecipe{.mean = kCentredRecipe.mean, .std = kUnitRecipe.std};
  // Its guided filter gives the matte the picture's own resolution.
  Family rvm = family("rvm", Reading::alpha, kUnitRecipe, {1920, 1088});
  rvm.recipe.resize = ResizeMode::shrink_to_multiple;
  rvm.stretches_if_fixed = true;
  rvm.fit = fit_rvm;
  Family selfie = family("selfie-matte", Reading::person_class, kUnitRecipe, {256, 256},
                         {0x5196d01a4b408f4b, 0x71c249643284c94a});
  selfie.is_second_use = true;
  return {family("depth-anything", Reading::depth, kImageNetRecipe, {518, 518}),
          family("midas", Reading::depth, kImageNetRecipe, {384, 384}),
          family("tcmonodepth", Reading::depth, {}, {320, 192}, {0xa5bfaf584fa2680a}),
          family("u2net", Reading::alpha, kImageNetRecipe, {320, 320}),
          family("isnet", Reading::alpha, kIsNetRecipe, {1024, 1024}),
          family("birefnet", Reading::alpha_logit, kImageNetRecipe, {1024, 1024}),
          family("modnet", Reading::alpha, kCentredRecipe, {512, 512}),
          rvm,
          selfie};
}

}  // namespace clnn
