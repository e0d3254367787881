#include "engine/library/selector.h"

#include "engine/base/error.h"
#include "engine/library/rows.h"

namespace clnn {
namespace {

constexpr double kNearlyAsCheap = 1.15;

// Steps with the same key mostly have the same source.
std::string binary_key(const Step& step, const Choice& choice) {
  const Expression* epilogue = epilogue_of(step.op);
  if (epilogue == nullptr) return to_string(choice);
  const Geometry geometry = geometry_of(step);
  return fmt::format("{} {} {} {}", to_string(choice), epilogue->summary(), geometry.is_pointwise(),
                     geometry.groups > 1 ? geometry.taps() * geometry.x.stride : 0);
}

}  // namespace

Selector::Selector(Tuning mode, const std::filesystem::path& cache_file) {
  if (mode != Tuning::off) cache_.emplace(cache_file);
}

size_t Selector::choose(const Problem& problem, const std::vector<Choice>& choices) {
  std::optional<size_t> chosen = cache_ ? cache_->find(problem, choices) : std::nullopt;
  for (size_t i = 0;
       !chosen && i < choices.size() && choices[i].cost <= kNearlyAsCheap * choices[0].cost; ++i) {
    if (in_use_.contains(binary_key(problem.step, choices[i]))) chosen = i;
  }
  in_use_.insert(binary_key(problem.step, choices[chosen.value_or(0)]));
  return chosen.value_or(0);
}

}  // namespace clnn
