#pragma once

#include "engine/dispatch/families/implicit_gemm.h"

// One estimate for all the tensor-core convolutions, so that they can be compared.

namespace clnn {

// What one group does.
struct GemmWork {
  int64_t groups = 0;
  int warps = 0;
  int resident = 1;  // Groups that fit on one multiprocessor.
  int64_t steps = 0;
  int64_t waits = 0;  // For memory, one after the other.
  int64_t multiply_adds = 0;
  int64_t loaded = 0;    // Elements from global memory,
  int64_t operands = 0;  // and from local memory or L1.
  int64_t outputs = 0;
  bool stores_whole_rows = false;  // Even if they are not aligned.
};

// What that takes, in microseconds. scripts/fit-costs fits the values to the tuner's measurements.
struct GemmCosts {
  // Of a multiprocessor's time, for each group.
  double multiply_add;
  double operand;
  double warp_step;
  double output;
  double warp;
  // The same, but side by side with those.
  double load;
  // Latency, for each wave of groups that run together.
  double wave;
  double step;
  double wait;
  double warp_multiply_add;
  double warp_output;
  // For the whole layer.
  double byte;
  double launch;
};

// For warps that each hold `warp_accumulators` accumulators.
int resident_groups(const Multiprocessor& unit, int warps, int warp_accumulators, int local_bytes);

// How often a layer pays each of the costs.
GemmCosts count_costs(const Problem& problem, const GemmWork& work);

double estimate_microseconds(const GemmCosts& counts, const GemmCosts& costs);

std::map<std::string, double> by_name(const GemmCosts& costs);

struct GemmCostModel {
  GemmWork (*work)(const Problem& problem, const Parameters& parameters);
  GemmCosts costs;  // On Hopper.
};

template <const GemmCostModel& Model>
double estimate_with(const Problem& problem, const Parameters& parameters) {
  return estimate_microseconds(count_costs(problem, Model.work(problem, parameters)), Model.costs);
}

}  // namespace clnn
