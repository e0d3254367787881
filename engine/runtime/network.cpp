#include "engine/runtime/network.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/base/error.h"
#include "engine/device/cl/image_copy.h"
#include "engine/runtime/port_transfer.h"

namespace clnn {

// What a run needs when its dependencies complete, on whichever thread that happens.
struct Network::Shared {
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

Network::Network(std::shared_ptr<const Program> program, bool profiling)
    : program_(std::move(program)),
      shared_(std::make_shared<Shared>()),
      input_samples_(program_->inputs().size()) {
  bindings_.inputs.resize(program_->inputs().size());
  bindings_.outputs.resize(program_->outputs().size());
  shared_->queue = program_->engine().device().make_queue(profiling);
  shared_->replay = std::make_unique<Replay>(program_, *shared_->queue);
}

Network::~Network() {
  const std::lock_guard lock(shared_->mutex);
  shared_->queue.reset();
  shared_->replay.reset();
}

void Network::set_input(std::string_view name, const HostTensor& tensor) {
  const size_t input = program_->input_number(name);
  const ProgramPort& port = program_->inputs()[input];
  const int64_t sample_size = element_count(port.view.shape);
  const int64_t samples = sample_size > 0 ? tensor.size() / sample_size : 1;
  require(samples >= 1 && samples <= program_->batch() &&
              tensor.shape() == batch_shape(port, static_cast<int>(samples)),
          "input \"{}\" has shape {}, but the model takes {}", name, to_string(tensor.shape()),
          to_string(batch_shape(port, program_->batch())));
  input_samples_[input] = static_cast<int>(samples);

  std::erase_if(uploads_, [&](const Upload& earlier) { return earlier.input == input; });
  uploads_.push_back({input, pack_samples(port, tensor, input_samples_[input])});
  bindings_.inputs[input] = nullptr;
}

void Network::set_input(std::string_view name, std::shared_ptr<Memory> memory, int samples) {
  const size_t input = program_->input_number(name);
  require(memory != nullptr, "the memory for input \"{}\" is null", name);
  require(samples >= 1 && samples <= program_->batch(), "the program runs 1 to {} samples, not {}",
          program_->batch(), samples);
  check_shared(program_->inputs()[input], *memory, samples);
  input_samples_[input] = samples;
  std::erase_if(uploads_, [&](const Upload& earlier) { return earlier.input == input; });
  bindings_.inputs[input] = std::move(memory);
}

void Network::set_output(std::string_view name, std::shared_ptr<Memory> memory) {
  bindings_.outputs[program_->output_number(name)] = std::move(memory);
}

void Network::check_outputs(int samples) const {
  for (size_t i = 0; i < bindings_.outputs.size(); ++i) {
    const std::shared_ptr<Memory>& memory = bindings_.outputs[i];
    if (!memory) continue;
    const ProgramPort& port = program_->outputs()[i];
    check_shared(port, *memory, samples);
    require(std::ranges::count(bindings_.inputs, memory) +
                    std::ranges::count(bindings_.outputs, memory) ==
                1,
            "output \"{}\" shares its memory with another input or output", port.name);
  }
}

Event Network::execute(const std::vector<Event>& dependencies) {
  const int samples = input_samples_.empty() ? 1 : input_samples_[0];
  for (size_t i = 0; i < input_samples_.size(); ++i) {
    const std::string& name = program_->inputs()[i].name;
    require(input_samples_[i] > 0, "input \"{}\" has not been set", name);
    require(input_samples_[i] == samples, "input \"{}\" holds {} samples, and the first input {}",
            name, input_samples_[i], samples);
  }
  check_outputs(samples);
  struct Run {
    UserEvent done;
    Uploads uploads;
    Bindings bindings;
    UserEvent started;
  };
  const auto run = std::make_shared<Run>(Run{first_done_ ? std::move(*first_done_) : UserEvent()});
  first_done_.reset();
  run->uploads.swap(uploads_);
  run->bindings = bindings_;
  std::vector<Event> gates = dependencies;
  gates.push_back(std::exchange(last_started_, run->started.event()));
  last_done_ = run->done.event();
  last_samples_ = samples;

  // The wait is on the host: a queue that waits for a user event would hold up all behind it.
  when_all(gates).on_done([shared = shared_, run, samples](const Event& gate) {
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
  return last_done_;
}

NetworkOutput Network::output(std::string_view name) const {
  const size_t number = program_->output_number(name);
  const std::shared_ptr<Memory>& given = bindings_.outputs[number];
  return {given ? given : shared_->replay->own_memory(program_->outputs()[number]), last_done_};
}

HostTensor Network::read_output(std::string_view name) {
  const ProgramPort& port = program_->outputs()[program_->output_number(name)];
  require(last_samples_ > 0, "the network has not run yet");
  last_done_.wait();
  const std::lock_guard lock(shared_->mutex);
  const auto read = [&](const ProgramPort& each) {
    return read_samples(*shared_->queue, *shared_->replay, each, last_samples_);
  };
  for (const ProgramPort& shape : program_->outputs()) {
    if (last_samples_ == 1 && shape.name == shape_output_name(port.name))
      return read(port).cropped(read(shape).integers());
  }
  return read(port);
}

}  // namespace clnn
