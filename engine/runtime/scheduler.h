#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "engine/runtime/batch_runner.h"

namespace clnn {

// Feeds the requests of any number of streams to one model. Whenever a runner is free it takes
// whatever waits, a stream at a time in turn: load builds batches, and nothing waits for a timer.
// Every method may be called from any thread.
class Scheduler {
 public:
  // Blocks while the runners warm up.
  Scheduler(const FrameModel& model, int batches_in_flight);
  // Fails the waiting jobs, and waits for those on the device.
  ~Scheduler();

  const Program& program() const { return *program_; }

  std::shared_ptr<const Job> submit(Request request);
  // Fails the stream's jobs that have not reached the device.
  void cancel(const void* stream);

 private:
  // What events' handlers touch. They may fire after the scheduler is gone.
  struct Inbox;

  void run();

  std::shared_ptr<const Program> program_;
  std::vector<std::unique_ptr<BatchRunner>> runners_;
  std::shared_ptr<Inbox> inbox_;
  std::thread thread_;
};

}  // namespace clnn
