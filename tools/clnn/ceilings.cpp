#include "tools/clnn/ceilings.h"

#include <algorithm>
#include <cmath>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/runtime/stopwatch.h"

namespace clnn::tool {
namespace {

// Of `work` for each sample.
double best_rate(const std::shared_ptr<Engine>& engine, Value result, Precision precision,
                 int batch, int64_t work) {
  result.topology().add_output("result", result.id());
  Stopwatch stopwatch(Program::build(
      engine, result.topology(), {.batch = batch, .precision = precision, .reorder_inputs = true}));
  const std::chrono::duration<double> best = stopwatch.time_runs({})[0];
  return static_cast<double>(work) * batch / best.count();
}

}  // namespace

double Ceilings::roofline_bound(double bytes, double multiply_adds) const {
  return std::max(bytes / bytes_per_s, multiply_adds / multiply_adds_per_s);
}

Ceilings measure_ceilings(const std::shared_ptr<Engine>& engine, Precision precision) {
  const DeviceInfo& device = engine->info();
  const int batch = std::clamp(device.compute_units, 16, 256);
  Ceilings ceilings;

  Topology copy;
  const Value values(copy, copy.add_input("values", {1, 1 << 19}));
  ceilings.bytes_per_s = best_rate(engine, -values, precision, batch,
                                   2 * values.size() * static_cast<int64_t>(sizeof(float)));

  Topology product;
  const int64_t side = device.has_tensor_cores() ? 4096 : 512;
  const Value rows(product, product.add_input("rows", {1, 128, side}));
  HostTensor weights({side, side});
  for (int64_t i = 0; i < weights.size(); ++i) weights.set(i, std::sin(static_cast<double>(i)));
  const Value sums =
      add_node(op::Dense{}, {rows, rows.make_constant(weights), rows.make_filled({side}, 0)});
  ceilings.multiply_adds_per_s = best_rate(engine, sums, precision, batch, sums.size() * side);
  return ceilings;
}

}  // namespace clnn::tool
