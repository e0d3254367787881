#pragma once

#include <memory>
#include <vector>

#include "engine/runtime/loaded_program.h"

namespace clnn {

// A program's launches, bound once to buffers of their own. Use it from one thread at a time, and
// on one queue.
class Replay {
 public:
  // Blocks while it clears the inputs, using `queue`.
  Replay(std::shared_ptr<const Program> program, Queue& queue);

  const Program& program() const { return *program_; }
  const std::shared_ptr<Memory>& memory(const ProgramPort& port) const;
  // The port's own buffer, also while other memory is bound. Any thread may ask.
  const std::shared_ptr<Memory>& own_memory(const ProgramPort& port) const {
    return own_buffers_[buffer_of(port)];
  }
  // Later launches use `memory` for the port, or its own buffer again if that is null. Keep it
  // alive until they have ended.
  void bind(const ProgramPort& port, const std::shared_ptr<Memory>& memory);

  // Runs the first `samples` samples of the batch.
  void enqueue(Queue& queue, int samples);

 private:
  int buffer_of(const ProgramPort& port) const;

  std::shared_ptr<const Program> program_;
  std::vector<std::shared_ptr<Memory>> own_buffers_;
  std::vector<std::shared_ptr<Memory>> buffers_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  int samples_ = 0;
};

}  // namespace clnn
