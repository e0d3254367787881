#include "clnn/program.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/base/error.h"
#include "engine/device/cl/image_copy.h"
#include "engine/runtime/port_transfer.h"

namespace clnn {

namespace {

struct Upload {
  size_t input = 0;
  std::vector<std::byte> bytes;
};
using Uploads = std::vector<Upload>;

// By port; null where it has its own buffer.
struct Bindings {
  std::vector<std::shared_ptr<Memory>> inputs;
  std::vector<std::shared_ptr<Memory>> outputs;
};

// What a run needs when its dependencies complete, on whichever thread that happens.
struct Shared {
  static bool is_image(const std::shared_ptr<Memory>& memory) { return memory && memory->image(); }

  // A network's kernels address buffers, so an image passes through its port's own.
  void enqueue(const Bindings& bindings, int samples) {
    const Program& program = replay->program();
    for (size_t i = 0; i < bindings.inputs.size(); ++i) {
      if (is_image(bindings.inputs[i]))
        opencl::copy_image(*queue, *bindings.inputs[i], *replay->memory(program.inputs()[i]));
    }
    replay->enqueue(*queue, samples);
    for (size_t i = 0; i < bindings.outputs.size(); ++i) {
      if (is_image(bindings.outputs[i]))
        opencl::copy_image(*queue, *replay->memory(program.outputs()[i]), *bindings.outputs[i]);
    }
  }

  // Returns the memory that was given.
  std::vector<const Memory*> bind(const Bindings& bindings) {
    std::vector<const Memory*> given;
    const auto bind_all = [&](const auto& ports, const auto& memories) {
      for (size_t i = 0; i < ports.size(); ++i) {
        replay->bind(ports[i], is_image(memories[i]) ? nullptr : memories[i]);
        if (memories[i]) given.push_back(memories[i].get());
      }
    };
    bind_all(replay->program().inputs(), bindings.inputs);
    bind_all(replay->program().outputs(), bindings.outputs);
    return given;
  }

  Event start(const Uploads& uploads, const Bindings& bindings, int samples) {
    const std::lock_guard lock(mutex);
    require(queue != nullptr, "the network was destroyed before the run could start");
    try {
      const std::vector<const Memory*> given = bind(bindings);
      for (const Upload& upload : uploads) {
        queue->write(*replay->memory(replay->program().inputs()[upload.input]), 0, upload.bytes);
      }
      if (samples > 0) queue->with_access(given, [&] { enqueue(bindings, samples); });
      return queue->submit();
    } catch (const Error&) {
      queue->finish();  // The writes still point into `uploads`.
      throw;
    }
  }

  std::mutex mutex;
  std::unique_ptr<Replay> replay;
  std::unique_ptr<Queue> queue;
};

}  // namespace

struct Network::State {
  [[gnu::visibility("hidden")]] void check_outputs(int samples) const;

  std::shared_ptr<const Program> program;
  std::shared_ptr<Shared> shared = std::make_shared<Shared>();
  std::vector<int> input_samples = std::vector<int>(program->inputs().size());
  Uploads uploads;
  Bindings bindings;
  Event last_started;
  std::optional<UserEvent> first_done{std::in_place};
  Event last_done = first_done->event();
  int last_samples = 0;
};

const std::shared_ptr<const Program>& Network::shared_program() const { return state_->program; }

Network::Network(std::shared_ptr<const Program> program, bool profiling)
    : state_(new State{std::move(program)}) {
  state_->bindings.inputs.resize(state_->program->inputs().size());
  state_->bindings.outputs.resize(state_->program->outputs().size());
  state_->shared->queue = state_->program->engine().device().make_queue(profiling);
  state_->shared->replay = std::make_unique<Replay>(state_->program, *state_->shared->queue);
}

Network::~Network() {
  const std::lock_guard lock(state_->shared->mutex);
  state_->shared->queue.reset();
  state_->shared->replay.reset();
}

void Network::set_input(std::string_view name, const HostTensor& tensor) {
  const size_t input = state_->program->input_number(name);
  const ProgramPort& port = state_->program->inputs()[input];
  const int64_t sample_size = element_count(port.view.shape);
  const int64_t samples = sample_size > 0 ? tensor.size() / sample_size : 1;
  require(samples >= 1 && samples <= state_->program->batch() &&
              tensor.shape() == batch_shape(port, static_cast<int>(samples)),
          "input \"{}\" has shape {}, but the model takes {}", name, to_string(tensor.shape()),
          to_string(batch_shape(port, state_->program->batch())));
  state_->input_samples[input] = static_cast<int>(samples);

  std::erase_if(state_->uploads, [&](const Upload& earlier) { return earlier.input == input; });
  state_->uploads.push_back({input, pack_samples(port, tensor, state_->input_samples[input])});
  state_->bindings.inputs[input] = nullptr;
}

void Network::set_input(std::string_view name, std::shared_ptr<Memory> memory, int samples) {
  const size_t input = state_->program->input_number(name);
  require(memory != nullptr, "the memory for input \"{}\" is null", name);
  require(samples >= 1 && samples <= state_->program->batch(),
          "the program runs 1 to {} samples, not {}", state_->program->batch(), samples);
  check_shared(state_->program->inputs()[input], *memory, samples);
  state_->input_samples[input] = samples;
  std::erase_if(state_->uploads, [&](const Upload& earlier) { return earlier.input == input; });
  state_->bindings.inputs[input] = std::move(memory);
}

void Network::set_output(std::string_view name, std::shared_ptr<Memory> memory) {
  state_->bindings.outputs[state_->program->output_number(name)] = std::move(memory);
}

void Network::State::check_outputs(int samples) const {
  for (size_t i = 0; i < bindings.outputs.size(); ++i) {
    const std::shared_ptr<Memory>& memory = bindings.outputs[i];
    if (!memory) continue;
    const ProgramPort& port = program->outputs()[i];
    check_shared(port, *memory, samples);
    require(std::ranges::count(bindings.inputs, memory) +
                    std::ranges::count(bindings.outputs, memory) ==
                1,
            "output \"{}\" shares its memory with another input or output", port.name);
  }
}

Event Network::execute(const std::vector<Event>& dependencies) {
  const int samples = state_->input_samples.empty() ? 1 : state_->input_samples[0];
  for (size_t i = 0; i < state_->input_samples.size(); ++i) {
    const std::string& name = state_->program->inputs()[i].name;
    require(state_->input_samples[i] > 0, "input \"{}\" has not been set", name);
    require(state_->input_samples[i] == samples,
            "input \"{}\" holds {} samples, and the first input {}", name, state_->input_samples[i],
            samples);
  }
  state_->check_outputs(samples);
  struct Run {
    UserEvent done;
    Uploads uploads;
    Bindings bindings;
    UserEvent started;
  };
  const auto run =
      std::make_shared<Run>(Run{state_->first_done ? std::move(*state_->first_done) : UserEvent()});
  state_->first_done.reset();
  run->uploads.swap(state_->uploads);
  run->bindings = state_->bindings;
  std::vector<Event> gates = dependencies;
  gates.push_back(std::exchange(state_->last_started, run->started.event()));
  state_->last_done = run->done.event();
  state_->last_samples = samples;

  // The wait is on the host: a queue that waits for a user event would hold up all behind it.
  when_all(gates).on_done([shared = state_->shared, run, samples](const Event& gate) {
    const auto finish = [run, cause = gate.error()](const Event& end) {
      const auto error = cause ? cause : end.error();
      run->bindings = {};
      error ? run->done.set_error(*error) : run->done.set(end.profile());
    };
    try {
      // A run that does not take place still delivers its inputs, since later runs rely on them.
      shared->start(run->uploads, run->bindings, gate.error() ? 0 : samples).on_done(finish);
    } catch (const Error& error) {
      run->done.set_error(error.what());
    }
    run->started.set();
  });
  return state_->last_done;
}

NetworkOutput Network::output(std::string_view name) const {
  const size_t number = state_->program->output_number(name);
  const std::shared_ptr<Memory>& given = state_->bindings.outputs[number];
  return {given ? given : state_->shared->replay->own_memory(state_->program->outputs()[number]),
          state_->last_done};
}

HostTensor Network::read_output(std::string_view name) {
  const ProgramPort& port = state_->program->outputs()[state_->program->output_number(name)];
  require(state_->last_samples > 0, "the network has not run yet");
  state_->last_done.wait();
  const std::lock_guard lock(state_->shared->mutex);
  const auto read = [&](const ProgramPort& each) {
    return read_samples(*state_->shared->queue, *state_->shared->replay, each,
                        state_->last_samples);
  };
  for (const ProgramPort& shape : state_->program->outputs()) {
    if (state_->last_samples == 1 && shape.name == shape_output_name(port.name))
      return read(port).cropped(read(shape).integers());
  }
  return read(port);
}

}  // namespace clnn
