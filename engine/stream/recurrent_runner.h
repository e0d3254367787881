#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/stream/batch_runner.h"

namespace clnn {

// A program of one sample that takes a picture and states. Its last outputs are the states' next
// values, in the same order and laid out as the inputs are.
struct RecurrentModel {
  FrameModel frames;
  std::vector<std::string> state_inputs;
};

// Takes one frame at a time through a recurrent model. A stream's state stays on the device, in two
// sets of buffers that swap roles. Use it from one thread.
class RecurrentRunner {
 public:
  // Blocks while it runs once, so that no frame waits for a driver's late compilation.
  explicit RecurrentRunner(const RecurrentModel& model);

  // Takes one ticket, and returns once the work is enqueued.
  Event start(std::vector<Ticket> tickets);
  // Call it when start()'s event is done. A frame that failed leaves the state as it was.
  void finish(const Event& end);

 private:
  void bind_state(RecurrentState* state);
  void enqueue(const Request& request, Job& job);
  void enqueue_kept_picture(const Frame& frame, Job& job);
  std::vector<std::shared_ptr<Memory>> allocate_state() const;

  FrameModel model_;
  Preprocessor preprocessor_;
  const ProgramPort* picture_ = nullptr;
  std::vector<const ProgramPort*> state_inputs_;
  std::span<const ProgramPort> results_;
  std::span<const ProgramPort> state_outputs_;

  std::shared_ptr<Memory> kept_picture_;
  std::vector<Ticket> tickets_;
  std::unique_ptr<Replay> replay_;
  std::unique_ptr<Queue> queue_;  // Last: its destructor waits for all that uses the above.
};

}  // namespace clnn
