#include "engine/library/families/gemm_cost.h"

#include <algorithm>
#include <cmath>

namespace clnn {

int resident_groups(int warps, int warp_sums, int local_bytes) {
  constexpr int kOtherRegisters = 56;
  const int registers = static_cast<int>(round_up(warp_sums / 32 + kOtherRegisters, 8));
  return std::max(std::min((228 << 10) / (local_bytes + 1024), 2048 / (warps * registers)), 1);
}

double estimate_microseconds(const Problem& problem, const GemmWork& work, const GemmCosts& costs) {
  const auto times = [](int64_t count, double each) { return static_cast<double>(count) * each; };
  const int64_t unit_groups = ceil_div(work.groups, problem.device.compute_units);
  const double busy = times(work.multiply_adds, costs.multiply_add) +
                      times(work.operands, costs.operand) +
                      times(work.steps * work.warps, costs.warp_step) +
                      times(work.outputs, costs.output) + times(work.warps, costs.warp);
  const double latency = costs.wave + times(work.steps, costs.step) +
                         times(work.waits, costs.wait) +
                         times(work.multiply_adds / work.warps, costs.warp_multiply_add) +
                         times(work.outputs / work.warps, costs.warp_output);
  constexpr int kScatterPenalty = 3;
  const int scatter = has_unaligned_rows(problem) && !work.stores_whole_rows ? kScatterPenalty : 1;
  const auto bytes = static_cast<int64_t>(moved_bytes(problem.step)) * problem.batch * scatter;
  // The four limits overlap, but not perfectly.
  return costs.launch +
         std::hypot(
             std::hypot(times(unit_groups, busy), times(unit_groups * work.loaded, costs.load)),
             times(ceil_div(unit_groups, work.resident), latency), times(bytes, costs.byte));
}

}  // namespace clnn
