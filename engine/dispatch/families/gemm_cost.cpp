#include "engine/dispatch/families/gemm_cost.h"

#include <algorithm>
#include <cmath>

namespace clnn {
namespace {

// How much longer the epilogue makes an output take than converting and storing it does.
double output_weight(const Step& step) {
  constexpr double kPlainInstructions = 16;
  int instructions = (multiplies_integers(step) ? 4 : 0) + (norm_epsilon_of(step) ? 3 : 0);
  for (const Instruction& each : epilogue_of(step.op)->instructions()) {
    switch (each.opcode) {
      case Opcode::operand:
      case Opcode::constant: break;
      case Opcode::erf: instructions += 8; break;
      case Opcode::sigmoid: instructions += 6; break;
      case Opcode::silu:
      case Opcode::tanh: instructions += 4; break;
      default: ++instructions;
    }
  }
  return 1 + instructions / kPlainInstructions;
}

}  // namespace

int resident_groups(const Multiprocessor& unit, int warps, int warp_accumulators, int local_bytes) {
  constexpr int kOtherRegisters = 56;
  const int registers = static_cast<int>(round_up(warp_accumulators / 32 + kOtherRegisters, 8));
  return std::max(std::min({unit.local_bytes / (local_bytes + 1024), 2048 / (warps * registers),
                            unit.warps / warps}),
                  1);
}

GemmCosts count_costs(const Problem& problem, const GemmWork& work) {
  const int64_t unit_groups = ceil_div(work.groups, problem.target.compute_units);
  const auto each_group = [&](int64_t count) { return static_cast<double>(unit_groups * count); };
  const auto each_wave = [&](int64_t count) {
    return static_cast<double>(ceil_div(unit_groups, work.resident) * count);
  };
  constexpr int kScatterPenalty = 3;
  const int scatter = has_unaligned_rows(problem) && !work.stores_whole_rows ? kScatterPenalty : 1;
  const Multiprocessor& unit = problem.target.multiprocessor;
  const double epilogue = output_weight(problem.step);
  return {.multiply_add = each_group(work.multiply_adds) * unit.product_time,
          .operand = each_group(work.operands),
          .warp_step = each_group(work.steps * work.warps),
          .output = each_group(work.outputs) * epilogue,
          .warp = each_group(work.warps),
          .load = each_group(work.loaded),
          .wave = each_wave(1),
          .step = each_wave(work.steps),
          .wait = each_wave(work.waits),
          .warp_multiply_add = each_wave(work.multiply_adds / work.warps),
          .warp_output = each_wave(work.outputs / work.warps) * epilogue,
          .byte = static_cast<double>(moved_bytes(problem.step)) * problem.batch * scatter *
                  unit.byte_time,
          .launch = 1};
}

double estimate_microseconds(const GemmCosts& counts, const GemmCosts& costs) {
  const auto sum = [&](auto... terms) { return (... + (counts.*terms * costs.*terms)); };
  using C = GemmCosts;
  const double busy = sum(&C::multiply_add, &C::operand, &C::warp_step, &C::output, &C::warp);
  const double latency = sum(&C::wave, &C::step, &C::wait, &C::warp_multiply_add, &C::warp_output);
  // The four limits overlap, but not perfectly.
  return sum(&C::launch) + std::hypot(std::hypot(busy, sum(&C::load)), latency, sum(&C::byte));
}

std::map<std::string, double> by_name(const GemmCosts& costs) {
  return {{"multiply_add", costs.multiply_add},
          {"operand", costs.operand},
          {"warp_step", costs.warp_step},
          {"output", costs.output},
          {"warp", costs.warp},
          {"load", costs.load},
          {"wave", costs.wave},
          {"step", costs.step},
          {"wait", costs.wait},
          {"warp_multiply_add", costs.warp_multiply_add},
          {"warp_output", costs.warp_output},
          {"byte", costs.byte},
          {"launch", costs.launch}};
}

}  // namespace clnn
