#include "engine/runtime/replay.h"

#include "engine/base/error.h"

namespace clnn {

Replay::Replay(std::shared_ptr<const Program> program, Queue& queue)
    : program_(std::move(program)) {
  for (const size_t bytes : program_->parts().memory_plan.buffer_bytes) {
    buffers_.push_back(program_->engine().device().allocate(bytes));
  }
  own_buffers_ = buffers_;
  for (const ProgramPort& input : program_->inputs()) {
    const std::vector<std::byte> zeros(memory(input)->size_bytes());
    queue.write(*memory(input), 0, zeros);
    queue.finish();
  }
  for (const Launch& launch : program_->parts().launches) {
    set_arguments(*kernels_.emplace_back(launch.binary->make_kernel(kEntryPoint)), launch.arguments,
                  [&](int buffer) { return buffers_[buffer]; });
  }
}

int Replay::buffer_of(const ProgramPort& port) const {
  return program_->parts().memory_plan.storages[port.view.storage].buffer;
}

const std::shared_ptr<Memory>& Replay::memory(const ProgramPort& port) const {
  return buffers_[buffer_of(port)];
}

void Replay::bind(const ProgramPort& port, const std::shared_ptr<Memory>& memory) {
  const int buffer = buffer_of(port);
  const std::shared_ptr<Memory>& wanted = memory ? memory : own_buffers_[buffer];
  if (buffers_[buffer] == wanted) return;
  buffers_[buffer] = wanted;
  for (size_t launch = 0; launch < kernels_.size(); ++launch) {
    const std::vector<BoundArgument>& arguments = program_->parts().launches[launch].arguments;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const auto* slot = std::get_if<BufferSlot>(&arguments[i]);
      if (slot != nullptr && slot->buffer == buffer) kernels_[launch]->set_argument(1 + i, wanted);
    }
  }
}

void Replay::enqueue(Queue& queue, int samples) {
  require(samples >= 1 && samples <= program_->batch(), "the program runs 1 to {} samples, not {}",
          program_->batch(), samples);
  if (samples != samples_) {
    for (const auto& kernel : kernels_) kernel->set_argument(0, samples);
    samples_ = samples;
  }
  const std::vector<Launch>& launches = program_->parts().launches;
  for (size_t i = 0; i < launches.size(); ++i) {
    queue.launch(*kernels_[i], launches[i].grid(samples), launches[i].name);
  }
}

}  // namespace clnn
