#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/dispatch/kernel_builder.h"
#include "engine/passes/layout.h"

namespace clnn {

struct Problem {
  const Step& step;
  const Target& target;
  int batch = 1;
};

using Parameters = std::map<std::string, int>;

struct GemmCostModel;

// A kernel source file, and what the host knows about it.
struct KernelFamily {
  std::string_view name;
  bool (*implements)(const Operator& op);
  // Why it cannot run this case of its operator; empty if it can.
  std::string_view (*rejection)(const Problem& problem) = [](const Problem&) {
    return std::string_view();
  };
  // All that are legal; never none.
  std::vector<Parameters> (*configurations)(const Problem& problem) = [](const Problem&) {
    return std::vector<Parameters>(1);
  };
  // Comparable between the families of one operator on one device; lower is faster.
  double (*cost)(const Problem& problem, const Parameters& parameters) =
      [](const Problem&, const Parameters&) { return 0.0; };
  Dispatch (*dispatch)(const Problem& problem, const Parameters& parameters);
  const GemmCostModel* cost_model = nullptr;  // If `cost` has fitted constants.
  bool takes_any_group_size = false;          // Whether it ends with KernelBuilder::over_items.
  // Whether it bears groups past its last tile, and has one source for all sizes of picture.
  bool shares_launches = false;
};

// The one table that the matcher, the tests and the benchmarks read.
std::span<const KernelFamily* const> kernel_families();

}  // namespace clnn
