#include "tools/clnn/trials/kernel_trials.h"

#include <cmath>
#include <random>
#include <set>

#include "engine/base/error.h"
#include "engine/compiler/plan.h"
#include "engine/dispatch/describe.h"
#include "engine/dispatch/integer_layer.h"
#include "engine/graph/reference.h"
#include "engine/runtime/kernel_trial.h"
#include "engine/runtime/step_runner.h"
#include "engine/runtime/stopwatch.h"

namespace clnn::trials {
namespace {

// Has a layer for every tuned kernel family.
class SampleNetwork {
 public:
  SampleNetwork(int64_t side, bool quantized) : quantized_(quantized) {
    Value x(topology, topology.add_input("picture", {1, 3, side, side}));
    x = conv(conv(x, 32, 3, 2), 64, 3, 2);
    x = stored(x + conv(conv(x, 64, 3), 64, 1));
    x = conv(conv(x, 64, 3, 1, 64), 64, 1);
    x = add_node(op::Pool{op::Pool::Kind::max, {2, 2}, {2, 2}}, {x});
    x = conv(x, 64, 7, 2, 64);
    const int64_t pixels = x.size() / 64;
    const Value mean =
        add_node(op::Reduce{op::Reduce::Kind::mean, 2}, {reshape(x, {1, 64, pixels})});
    x = x * sigmoid(layer(conv(reshape(mean, {1, 64, 1, 1}), 16, 1), 64, 1));

    const Value tokens = transpose(reshape(x, {1, 64, pixels}), {0, 2, 1});
    const Value normal =
        add_node(op::LayerNorm{2, 1e-5F}, {tokens, x.make_filled({64}, 1), x.make_filled({64}, 0)});
    const auto heads = [&](const std::vector<size_t>& order) {
      const Value projected = add_node(op::Dense{}, {normal, noise({64, 64}), noise({64})});
      return transpose(reshape(projected, {1, pixels, 2, 32}), order);
    };
    const Value scores = add_node(op::MatMul{}, {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
    const Value mixed =
        add_node(op::MatMul{}, {add_node(op::Softmax{3}, {scores * 0.2}), heads({0, 2, 1, 3})});
    topology.add_output("tokens",
                        (reshape(transpose(mixed, {0, 2, 1, 3}), tokens.shape()) + tokens).id());
  }

  // Each row's values are whole multiples of one step, as a quantised layer's weights are.
  HostTensor random(const Shape& shape) {
    HostTensor tensor(shape);
    const double step = 2 / std::sqrt(element_count(shape, 1, shape.size())) / 127;
    for (int64_t i = 0; i < tensor.size(); ++i)
      tensor.set(i, step * (static_cast<int>(generator_() % 255) - 127));
    return tensor;
  }

  Topology topology;

 private:
  Value noise(const Shape& shape) { return {topology, topology.add_constant(random(shape))}; }
  Value stored(Value x) const { return quantized_ ? rounded_to(x, {0.04F, 40}) : x; }
  Value layer(Value x, int64_t channels, int64_t size, int64_t stride = 1, int64_t groups = 1) {
    const op::Window window{size, stride, 1, size / 2, size / 2};
    return add_node(
        op::Conv{window, window, groups},
        {x, noise({channels, x.extent(1) / groups, size, size}), noise({channels}) * 0.3});
  }
  Value conv(Value x, int64_t channels, int64_t size, int64_t stride = 1, int64_t groups = 1) {
    const Value sums = layer(x, channels, size, stride, groups);
    return stored(sums * sigmoid(sums));
  }

  bool quantized_;
  std::minstd_rand generator_{1};  // NOLINT(*-random-generator-seed,cert-msc*): every run is alike.
};

constexpr int64_t kTimedSide = 192;
constexpr int64_t kCheckedSide = 48;  // The host is slow.

KernelResult try_network(const std::shared_ptr<Engine>& engine, const BuildOptions& options,
                         bool quantized) {
  KernelResult result{quantized ? "quantised network" : "network",
                      fmt::format("batch {}", options.batch)};
  try {
    SampleNetwork small(kCheckedSide, quantized);
    const HostTensor picture = small.random({1, 3, kCheckedSide, kCheckedSide});
    Network network(Program::build(engine, small.topology, {.precision = options.precision}));
    network.set_input("picture", picture);
    network.execute();
    const double error =
        relative_error(network.read_output("tokens"), evaluate(small.topology, {picture})[0]);
    require(error < (quantized ? 0.2 : 0.02), "its output is off by {:.1e}", error);
    Stopwatch stopwatch(
        Program::build(engine, SampleNetwork(kTimedSide, quantized).topology, options));
    result.microseconds = 1e3 * stopwatch.time_runs(std::chrono::milliseconds(100))[0].count();
  } catch (const Error& error) {
    result.failure = error.what();
  }
  return result;
}

}  // namespace

std::vector<KernelResult> try_kernels(const std::shared_ptr<Engine>& engine, Precision precision) {
  const Target& target = engine->target();
  const BuildOptions options{
      .batch = target.is_cpu ? 1 : 8, .precision = precision, .reorder_inputs = true};
  std::vector<KernelResult> results;
  std::set<std::pair<const KernelFamily*, bool>> tried;
  for (const bool quantized : {false, true}) {
    const std::vector<Step> steps =
        plan_steps(SampleNetwork(kTimedSide, quantized).topology, target, options).steps;
    // The first layer has too few channels to be typical.
    for (const Step& step : std::span(steps).subspan(1)) {
      const Problem problem{step, target, options.batch};
      for (const Choice& choice : match(problem)) {
        if (!tried.emplace(choice.family, multiplies_integers(step)).second ||
            is_portable(choice.dispatch(problem).source))
          continue;
        const KernelTrial trial = try_kernel(*engine, problem, choice);
        results.push_back({std::string(choice.family->name), describe(step), trial.failure,
                           trial.microseconds, trial.portable_microseconds});
      }
    }
  }
  for (const bool quantized : {false, true})
    results.push_back(try_network(engine, options, quantized));
  engine->compile_context().save();
  return results;
}

}  // namespace clnn::trials
