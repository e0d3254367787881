#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "engine/base/tuning.h"
#include "engine/library/tuning_cache.h"

namespace clnn {

// Picks the kernels of one program's steps, in their order, without measuring.
class Selector {
 public:
  Selector(Tuning mode, const std::filesystem::path& cache_file);

  // The tuning cache's choice. Else the cheapest, or one nearly as cheap that an earlier step
  // uses: every further binary adds a third of a second to the first start.
  size_t choose(const Problem& problem, const std::vector<Choice>& choices);

  // Null if tuning is off.
  TuningCache* cache() { return cache_ ? &*cache_ : nullptr; }

 private:
  std::optional<TuningCache> cache_;
  std::set<std::string> in_use_;
};

}  // namespace clnn
