// PoseNet, also as a part of BodyPix: maps of where joints are, and how to get from one to the
// next.

#include "engine/models/class_names.h"
#include "engine/models/family.h"
#include "engine/vision/poses.h"

namespace clnn {
namespace {

constexpr int64_t kLimbChannels = 2 * (kBodyJoints - 1);

// The first output with so many channels whose name does not hold `unless`, channels last.
std::optional<Value> map_with(const Evidence& evidence, int64_t channels, std::string_view unless) {
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    Value map = evidence.outputs[i];
    if (map.rank() != 4 || map.extent(0) != 1 || map.numeric() != Numeric::real ||
        evidence.output_name(i).find(unless) != std::string::npos) {
      continue;
    }
    if (!evidence.channels_last || map.extent(3) != channels) map = transpose(map, {0, 2, 3, 1});
    if (map.extent(3) == channels && map.extent(2) > 1 && map.size() > 0) return map;
  }
  return {};
}

// In the order of PoseMaps.
std::vector<Value> pose_maps(const Evidence& evidence) {
  const auto heat = map_with(evidence, kBodyJoints, "part");
  const auto offsets = map_with(evidence, 2 * kBodyJoints, "long");
  const auto fits = [&](const std::optional<Value>& map) {
    return heat && map && with_extent(map->shape(), 3, kBodyJoints) == heat->shape();
  };
  if (!fits(offsets)) return {};
  std::vector maps{with_sigmoid(heat.value()), offsets.value()};
  const auto forward = map_with(evidence, kLimbChannels, "bwd");
  const auto backward = map_with(evidence, kLimbChannels, "fwd");
  if (fits(forward) && fits(backward) && evidence.output_named("fwd") &&
      evidence.output_named("bwd"))
    maps.insert(maps.end(), {forward.value(), backward.value()});
  return maps;
}

std::optional<Fit> fit_posenet(const Evidence& evidence) {
  if (pose_maps(evidence).empty()) return {};
  return Fit{Fit::Strength::graph, "it has heat maps and offsets for 17 joints"};
}

Head head_posenet(const Evidence& evidence) {
  Head head{.outputs = pose_maps(evidence),
            .class_count = 1,
            .labels = {"person"},
            .skeleton = usual_skeleton(kBodyJoints)};
  const Size size{static_cast<int>(head.outputs[0].extent(2)),
                  static_cast<int>(head.outputs[0].extent(1))};
  const float stride = std::exp2(std::round(
      std::log2(static_cast<float>(evidence.input.width) / static_cast<float>(size.width))));
  head.decode = [size, stride](const Job& job, const Selection& selection) {
    const auto map = [&](size_t number) {
      return number < job.outputs.size() ? checked_finite(job.output(number))
                                         : std::span<const float>();
    };
    return Results{find_poses({size, stride, map(0), map(1), map(2), map(3)}, selection.threshold)};
  };
  return head;
}

}  // namespace

// The sides of its input must be one more than a multiple of the stride.
std::vector<Family> pose_families() {
  return {
      {"posenet", Task::detect, padded(kCentredRecipe, {353, 353}), 0.25F, 1, fit_posenet,
       head_posenet},
  };
}

}  // namespace clnn
