// Seeded random graphs must give the host reference's results after every pass and on the device.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "clnn/program.hpp"
#include "engine/graph/reference.h"
#include "engine/runtime/port_transfer.h"
#include "engine/runtime/step_runner.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/tiers.h"

namespace clnn::test {
namespace {

class RandomGraph : public GraphMaker {
 public:
  RandomGraph(unsigned seed, int nodes) : GraphMaker(seed) {
    random.discard(5);
    values_.push_back(input({pick({1, 1, 1, 2}), pick({3, 8, 12}), pick({4, 6}), pick({4, 7})}));
    for (int i = 0; i < nodes; ++i) {
      const Value next = grow(below(3) > 0 ? values_.back() : any_value());
      if (next.size() <= 2000) values_.push_back(next);
    }
    output(values_.back());
    output(any_value());
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random() % limit); }
  int64_t pick(const Shape& options) { return options[below(std::ssize(options))]; }
  Value any_value() { return values_[below(std::ssize(values_))]; }

  // An earlier value that equals x in shape, but for the axis; x itself if there is none.
  Value partner(Value x, std::optional<size_t> axis = {}) {
    const auto outline = [&](Value each) {
      return axis ? with_extent(each.shape(), *axis, 0) : each.shape();
    };
    for (int attempt = 0; attempt < 8; ++attempt) {
      if (const Value other = any_value(); outline(other) == outline(x)) return other;
    }
    return x;
  }

  Value move(Value x) {
    const size_t axis = below(2) > 0 ? 1 : below(4);
    const int64_t start = below(2) * below(x.extent(axis));
    const Shape& in = x.shape();
    std::vector<size_t> order{0, 1, 2, 3};
    std::shuffle(order.begin(), order.end(), random);
    switch (below(8)) {
      case 0: return slice(x, axis, start, 1 + below(x.extent(axis) - start));
      case 1: return slice(x, axis, x.extent(axis) - 1, (x.extent(axis) + 1) / 2, -2);
      case 2: return transpose(x, order);
      case 3:
        return reshape(x, below(2) > 0 ? Shape{in[0], in[1], in[2] * in[3], 1}
                                       : Shape{in[0], in[1] * in[2], 1, in[3]});
      case 4:
        return pad(x, {0, below(4) / 3, below(2), 1}, {0, 0, 1, below(3)},
                   static_cast<double>(below(3) == 0));
      case 5:
        return concat({slice(x, axis, 0, start), slice(x, axis, start, x.extent(axis) - start),
                       partner(x, axis)},
                      axis);
      default: return concat({x, partner(x, axis)}, axis);
    }
  }

  Value attend(Value queries, Value source) {
    const Value scores = add_node(op::MatMul{}, {queries, move_axis(dense(source, 8), 3, 2)});
    return add_node(op::MatMul{}, {add_node(op::Softmax{3}, {scores * 0.3}), dense(source, 16)});
  }

  Value grow(Value x) {
    const int64_t channels = x.extent(1);
    const size_t axis = below(4);
    switch (below(23)) {
      case 0:
      case 1: return conv(x, pick({3, 8, 16, 20}));
      case 2: return square_conv(x, pick({8, 12}), pick({2, 3}), pick({1, 2}));
      case 3: return square_conv(x, channels, 3, 1, channels);
      case 4: return silu(x);
      case 5: return x + partner(x);
      case 6: return x * weights({channels, 1, 1}) + weights({1, channels, 1, 1});
      case 7: return add_node(op::Pool{op::Pool::Kind::max, same(3), same(3)}, {x});
      case 8: return x - add_node(op::Reduce{op::Reduce::Kind::mean, axis}, {x});
      case 9: return below(2) > 0 ? dense(x, pick({5, 8})) : add_node(op::Softmax{axis}, {x});
      case 10: return tanh(add_node(op::MatMul{}, {x, transpose(partner(x), {0, 1, 3, 2})}) * 0.25);
      case 11:
        return conv(silu(square_conv(x, channels, 3, pick({1, 2}), channels)), pick({8, 12}));
      case 12: return conv(concat({square_conv(silu(conv(x, 8)), 8, 3), silu(conv(x, 16))}, 1), 8);
      case 13:
        return silu(conv(concat({enlarge(x, 2, 1), conv(enlarge(partner(x), 2, 1), 3)}, 1), 8));
      case 14: return attend(dense(x, 8), partner(x));
      case 15:
      case 16: return shuffled(concat({x, below(2) > 0 ? conv(x, channels) : partner(x)}, 1));
      case 17: return conv(add_node(op::Softmax{1}, {x}), 1);
      default: return move(x);
    }
  }

  std::vector<Value> values_;
};

// Runs a layout's steps with the host reference, in its planned memory. Like a kernel, it spoils
// the spare elements behind what it writes.
std::vector<HostTensor> interpret(const Layout& layout, const std::vector<HostTensor>& inputs) {
  const MemoryPlan plan = plan_memory(layout, 1, 1 << 17);
  std::vector<std::vector<std::byte>> buffers;
  for (const size_t bytes : plan.buffer_bytes) buffers.emplace_back(bytes, std::byte{0xFF});
  const auto bytes_of = [&](const TensorView& view) {
    const StorageAddress& address = plan.storages[view.storage];
    return std::span(buffers[address.buffer]).subspan(address.offset_bytes);
  };
  const auto read = [&](const TensorView& view) {
    return view.constant ? *view.constant : HostTensor::unpack(view.shape, view, bytes_of(view));
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::fill(bytes_of(layout.inputs[i]), std::byte{});
    inputs[i].pack(layout.inputs[i], bytes_of(layout.inputs[i]));
  }
  for (const Step& step : layout.steps) {
    const TensorView& to = step.output;
    if (const auto axis = inner_axis(to)) {
      HostTensor junk(with_extent(to.shape, *axis, to.shape[*axis] + to.spare));
      for (int64_t i = 0; i < junk.size(); ++i) junk.set(i, std::nan(""));
      junk.pack(to, bytes_of(to));
    }
    std::vector<HostTensor> values;
    std::vector<const HostTensor*> arguments;
    std::transform(step.inputs.begin(), step.inputs.end(), std::back_inserter(values), read);
    for (const HostTensor& value : values) arguments.push_back(&value);
    evaluate(step.op, arguments, {to.shape}).pack(to, bytes_of(to));
  }
  std::vector<HostTensor> outputs;
  std::transform(layout.outputs.begin(), layout.outputs.end(), std::back_inserter(outputs), read);
  return outputs;
}

// A result that cancels to nearly nothing is judged on the scale of the inputs.
void expect_close(const HostTensor& actual, const HostTensor& expected, double tolerance) {
  double largest = 1e-30;
  for (const float value : expected.reals()) largest = std::max<double>(largest, std::abs(value));
  EXPECT_LE(relative_error(actual, expected) * std::min(largest, 1.0), tolerance);
}

TEST(RandomGraphs, KeepTheirResultsThroughPassesLayoutAndMemoryPlan) {
  for (unsigned seed = 1; seed <= 600; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    RandomGraph graph(seed, 16);
    const std::vector<HostTensor> inputs = graph.random_inputs();
    const std::vector<HostTensor> expected = evaluate(graph.topology, inputs);
    for (const Tier tier : {Tier::cpu, Tier::portable, Tier::tensor_cores}) {
      const BuildOptions options{.optimize = seed % 5 != 0, .reorder_inputs = seed % 2 == 0};
      const Target device = target_for(tier);
      const Layout layout = plan_steps(graph.topology, device, options);
      for (const Step& step : layout.steps) {
        const Choice choice = match({step, device})[0];
        EXPECT_NO_THROW(choice.dispatch({step, device}));
      }
      const auto outputs = interpret(layout, inputs);
      for (size_t i = 0; i < outputs.size(); ++i)
        expect_close(outputs[i], expected[i], tier == Tier::tensor_cores ? 2e-2 : 1e-4);
    }
    ASSERT_FALSE(HasFailure());
  }
}

void check_on_device(const std::shared_ptr<Engine>& engine, unsigned seeds, Precision precision,
                     double tolerance) {
  constexpr int kBatch = 3;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    RandomGraph graph(seed, 14);
    std::vector<float> batch_input;
    std::vector<std::vector<float>> expected(2);
    for (int sample = 0; sample < kBatch; ++sample) {
      const std::vector<HostTensor> inputs = graph.random_inputs();
      batch_input.insert(batch_input.end(), inputs[0].reals().begin(), inputs[0].reals().end());
      const std::vector<HostTensor> outputs = evaluate(graph.topology, inputs);
      for (size_t i = 0; i < 2; ++i)
        expected[i].insert(expected[i].end(), outputs[i].reals().begin(), outputs[i].reals().end());
    }
    for (const bool optimize : {true, false}) {
      SCOPED_TRACE("seed " + std::to_string(seed) + (optimize ? ", optimised" : ", as it is"));
      const auto program = Program::build(
          engine, graph.topology, {.batch = kBatch, .precision = precision, .optimize = optimize});
      Network network(program);
      network.set_input(
          "input0", HostTensor::of_reals(batch_shape(program->inputs()[0], kBatch), batch_input));
      network.execute();
      for (size_t i = 0; i < 2; ++i) {
        const ProgramPort& port = program->outputs()[i];
        expect_close(network.read_output(port.name),
                     HostTensor::of_reals(batch_shape(port, kBatch), expected[i]), tolerance);
      }
    }
  }
}

TEST(RandomGraphs, GiveTheReferenceOnTheDeviceInBatches) {
  check_on_device(default_engine(), 2, Precision::fp32, 1e-4);
}

TEST(RandomGraphs, GiveTheReferenceOnTheLeastGlesDevice) {
  SKIP_WITHOUT_GLES();
  check_on_device(engine_for(Tier::least_gles), 2, Precision::fp32, 1e-4);
}

TEST(RandomGraphs, SlowGiveTheReferenceInTheDevicesOwnPrecision) {
  check_on_device(default_engine(), 20, Precision::automatic,
                  default_engine()->info().is_cpu() ? 1e-4 : 2e-2);
}

}  // namespace
}  // namespace clnn::test
