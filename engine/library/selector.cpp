#include "engine/library/selector.h"

#include "engine/base/error.h"
#include "engine/library/families/all.h"
#include "engine/library/rows.h"
#include "engine/library/shipped_tuning.h"

namespace clnn {
namespace {

constexpr double kNearlyAsCheap = 1.15;

// Steps with the same key mostly have the same source.
std::string binary_key(const Step& step, const Choice& choice) {
  const Expression* epilogue = epilogue_of(step.op);
  if (epilogue == nullptr) return to_string(choice);
  const Geometry geometry = geometry_of(step);
  std::string key = fmt::format(
      "{} {} {} {} {} {}", to_string(choice), epilogue->summary(), geometry.is_pointwise(),
      norm_epsilon_of(step).has_value(), name_of(step.output.type),
      is_aligned(step.output, channel_axis(step.op, step.output.shape.size()), kChannelAlignment));
  // A depthwise window is compiled in, and so is the room for a patch, which follows the padded
  // line.
  if (is<op::SeparableConv>(step.op) || is_depthwise(step.op, step.inputs[1].shape)) {
    for (const op::Window& window : {geometry.y, geometry.x})
      key += fmt::format(" {} {} {}", window.size, window.stride, window.dilation);
  } else if (choice.family == &kConvWgmmaPatch) {
    key += fmt::format(" {} {} {} {}", geometry.width, geometry.x.pad_before, geometry.y.stride,
                       geometry.depth());
  }
  return key;
}

}  // namespace

Selector::Selector(Tuning mode, const std::filesystem::path& cache_file) {
  if (mode != Tuning::off) cache_.emplace(cache_file);
}

size_t Selector::choose(const Problem& problem, const std::vector<Choice>& choices) {
  std::optional<size_t> chosen = cache_ ? cache_->find(problem, choices) : std::nullopt;
  if (!chosen && cache_) chosen = find_shipped(problem, choices);
  for (size_t i = 0;
       !chosen && i < choices.size() && choices[i].cost <= kNearlyAsCheap * choices[0].cost; ++i) {
    if (in_use_.contains(binary_key(problem.step, choices[i]))) chosen = i;
  }
  in_use_.insert(binary_key(problem.step, choices[chosen.value_or(0)]));
  return chosen.value_or(0);
}

}  // namespace clnn
