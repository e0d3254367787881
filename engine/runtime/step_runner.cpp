#include "engine/runtime/step_runner.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "engine/base/error.h"
#include "engine/graph/quantization.h"
#include "engine/graph/reference.h"

namespace clnn {
namespace {

constexpr size_t kGuardBytes = 256;
constexpr std::byte kPoison{0xFF};

Packing in_block(const TensorView& view, int sample) {
  const auto guard = static_cast<int64_t>(kGuardBytes / size_of(view.type));
  return {view.type, view.strides, guard + view.offset + sample * view.sample_stride};
}

// As they are stored.
HostTensor random_values(const TensorView& view, std::minstd_rand& random) {
  std::uniform_real_distribution<float> unit(-1, 1);
  HostTensor values(view.shape, numeric_of(view.type));
  const float scale = values.numeric() == Numeric::real ? 1 : view.quantization ? 128 : 8;
  const float middle = view.quantization ? scale : 0;
  for (int64_t i = 0; i < values.size(); ++i) values.set(i, middle + unit(random) * scale);
  return values;
}

HostTensor read_sample(const TensorView& view, int sample, std::span<const std::byte> block) {
  const HostTensor stored = HostTensor::unpack(view.shape, in_block(view, sample), block);
  return view.quantization ? dequantized(stored, *view.quantization) : stored;
}

}  // namespace

StepRunner::StepRunner(Engine& engine, const Problem& problem, int distinct_samples, unsigned seed,
                       bool profiles)
    : engine_(engine),
      problem_(problem),
      samples_(distinct_samples),
      queue_(engine.device().make_queue(profiles)) {
  const auto block_of = [&](const TensorView& view) -> Block& {
    Block& block = blocks_[view.storage];
    block.sample_bytes = view.sample_stride * size_of(view.type);
    block.host.resize(samples_ * block.sample_bytes + 2 * kGuardBytes, kPoison);
    return block;
  };
  std::minstd_rand random(seed);
  block_of(problem.step.output);
  for (const TensorView& view : problem.step.inputs) {
    for (int sample = 0; !view.constant && sample < samples_; ++sample) {
      random_values(view, random).pack(in_block(view, sample), block_of(view).host);
    }
  }
  for (auto& [storage, block] : blocks_) {
    block.memory = engine.device().allocate(problem.batch * block.sample_bytes + 2 * kGuardBytes);
    queue_->write(*block.memory, 0, block.host);
    for (int sample = samples_; sample < problem.batch; ++sample) {
      queue_->write(
          *block.memory, kGuardBytes + sample * block.sample_bytes,
          std::span(block.host)
              .subspan(kGuardBytes + sample % samples_ * block.sample_bytes, block.sample_bytes));
    }
  }
  queue_->finish();
}

HostTensor StepRunner::exact_output(int sample) const {
  const Step& step = problem_.step;
  std::vector<HostTensor> inputs;
  inputs.reserve(step.inputs.size());
  std::vector<const HostTensor*> arguments;
  for (const TensorView& view : step.inputs) {
    if (!view.constant) inputs.push_back(read_sample(view, sample, blocks_.at(view.storage).host));
    arguments.push_back(view.constant ? view.constant.get() : &inputs.back());
  }
  const HostTensor output =
      evaluate(step.op, arguments, {step.output.shape, numeric_of(step.output)});
  const std::optional<Quantization>& grid = step.output.quantization;
  return grid ? dequantized(quantized(output, *grid), *grid) : output;
}

void StepRunner::load(const Dispatch& dispatch) {
  kernel_ = text_of(dispatch.source).build(engine_.compile_context())->make_kernel(kEntryPoint);
  grid_ = dispatch.grid;
  const auto behind_guard = [](int storage) { return StorageAddress{storage, kGuardBytes}; };
  arguments_ = upload_arguments(bind_arguments(dispatch, behind_guard), engine_.device());
  set_arguments(*kernel_, arguments_, [&](int storage) { return blocks_.at(storage).memory; });
}

StepRunner::Outcome StepRunner::run() {
  const TensorView& view = problem_.step.output;
  const Block& block = blocks_.at(view.storage);
  std::vector<std::byte> bytes(block.host.size());
  queue_->write(*block.memory, 0, block.host);
  kernel_->set_argument(0, samples_);
  queue_->launch(*kernel_, grid_(samples_), problem_.step.name);
  queue_->read(*block.memory, {.bytes = bytes.size()}, bytes.data());
  queue_->finish();

  // Undo what it was allowed to write, and nothing else may differ.
  Outcome outcome;
  const size_t element = size_of(view.type);
  const auto inner = std::find(view.strides.begin(), view.strides.end(), 1) - view.strides.begin();
  const Shape allowed =
      view.spare > 0 ? with_extent(view.shape, inner, view.shape[inner] + view.spare) : view.shape;
  for (int sample = 0; sample < samples_; ++sample) {
    const Packing packing = in_block(view, sample);
    outcome.outputs.push_back(read_sample(view, sample, bytes));
    for_each_offset(allowed, packing.strides, packing.offset, [&](int64_t at) {
      std::copy_n(&block.host[at * element], element, &bytes[at * element]);
    });
  }
  outcome.wrote_outside = bytes != block.host;
  return outcome;
}

void StepRunner::check(const HostTensor& expected) {
  constexpr double kSlack = 4;  // Both kernels round, and real layers have longer sums.
  const Outcome outcome = run();
  const double error = relative_error(outcome.outputs[0], expected);
  require(!outcome.wrote_outside, "it wrote outside its output");
  require(error <= kSlack * tolerance_of(problem_.step, expected), "its output is off by {:.1e}",
          error);
}

double StepRunner::time_microseconds(int runs) {
  kernel_->set_argument(0, problem_.batch);
  for (int run = 0; run < runs; ++run)
    queue_->launch(*kernel_, grid_(problem_.batch), problem_.step.name);
  const Event done = queue_->submit();
  done.wait();
  double least = std::numeric_limits<double>::infinity();
  for (const ProfilingInterval& interval : done.profile()) {
    least = std::min(least, std::chrono::duration<double, std::micro>(interval.duration).count());
  }
  return least;
}

double tolerance_of(const Step& step, const HostTensor& expected) {
  const bool half = step.inputs[0].type == DataType::f16 || step.output.type == DataType::f16;
  const double arithmetic = half ? 2e-3 : 1e-5;
  // An epilogue that rounds, as at a quantised model's outputs, has 256 levels too.
  const Expression* epilogue = epilogue_of(step.op);
  if (epilogue != nullptr &&
      std::ranges::count(epilogue->instructions(), Opcode::round, &Instruction::opcode) > 0)
    return 1e-2;
  if (!step.output.quantization) return arithmetic;
  // A result that lies between two levels may be rounded to either.
  float magnitude = step.output.quantization->scale;
  for (const float value : expected.reals()) magnitude = std::max(magnitude, std::abs(value));
  return arithmetic + step.output.quantization->scale / magnitude;
}

double relative_error(const HostTensor& actual, const HostTensor& expected) {
  if (actual.shape() != expected.shape()) return std::numeric_limits<double>::infinity();
  double difference = 0;
  double magnitude = std::numeric_limits<float>::min();
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double want = expected.at(i);
    const double got = actual.at(i);
    if (got == want || (std::isnan(got) && std::isnan(want))) {
      if (std::isfinite(want)) magnitude = std::max(magnitude, std::abs(want));
      continue;
    }
    if (!std::isfinite(got - want)) return std::numeric_limits<double>::infinity();
    difference = std::max(difference, std::abs(got - want));
    magnitude = std::max(magnitude, std::abs(want));
  }
  return difference / magnitude;
}

}  // namespace clnn
