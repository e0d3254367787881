#pragma once

#include <memory>
#include <thread>
#include <variant>
#include <vector>

#include "engine/stream/batch_runner.h"
#include "engine/stream/recurrent_runner.h"

namespace clnn {

// Feeds the requests of any number of streams to one model. Whenever a runner is free it takes
// whatever waits, a stream at a time in turn, so load builds batches. Pace may add a short pause.
// Every method may be called from any thread.
class Scheduler {
 public:
  // Blocks while the runners warm up.
  Scheduler(const FrameModel& model, int batches_in_flight);
  // One frame at a time, as each needs the state that the one before it leaves.
  explicit Scheduler(const RecurrentModel& model);
  // Fails the waiting jobs, and waits for those on the device.
  ~Scheduler();

  const Program& program() const { return *program_; }

  std::shared_ptr<const Job> submit(Request request);
  // Fails the stream's jobs that have not reached the device.
  void cancel(const void* stream);

 private:
  // What events' handlers touch. They may fire after the scheduler is gone.
  struct Inbox;

  template <typename Runner>
  using Runners = std::vector<std::unique_ptr<Runner>>;

  template <typename Runner>
  void start(Runners<Runner> runners);
  template <typename Runner>
  void run(const Runners<Runner>& runners);

  std::shared_ptr<const Program> program_;
  std::variant<Runners<BatchRunner>, Runners<RecurrentRunner>> runners_;
  std::shared_ptr<Inbox> inbox_;
  std::thread thread_;
};

}  // namespace clnn
