#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/job.h"
#include "engine/runtime/preprocessor.h"
#include "engine/runtime/replay.h"

namespace clnn {

// A program that takes a picture and a threshold, and gives op::KeepAbove's records.
struct FrameModel {
  std::shared_ptr<const Program> program;
  Recipe recipe;
  bool channels_last = false;  // Whether the picture's shape is NHWC.
};

// A request on its way, with the job that it fills in.
struct Ticket {
  Request request;
  std::shared_ptr<Job> job;
  UserEvent done;

  // Both drop the frame first.
  void succeed();
  void fail(std::string cause);
};

// Takes one batch at a time from frames to records, on a queue of its own. Use it from one thread.
class BatchRunner {
 public:
  // Blocks while it runs once, so that no frame waits for a driver's late compilation.
  explicit BatchRunner(FrameModel model);

  // Returns once the work is enqueued. A request that cannot be read fails alone.
  Event start(std::vector<Ticket> tickets);
  // Call it when start()'s event is done. Drops the frames, then sets the jobs' events.
  void finish(const Event& end);

 private:
  void enqueue_picture(Ticket& ticket, int sample);
  void enqueue_network();
  void read_records(Job& job, size_t sample);
  void warm_up();

  FrameModel model_;
  Preprocessor preprocessor_;
  TensorView picture_;
  Rows first_records_;  // Of one sample.
  std::unique_ptr<PinnedMemory> thresholds_;
  std::unique_ptr<PinnedMemory> records_;
  std::shared_ptr<Memory> kept_picture_;
  std::vector<Ticket> tickets_;
  std::unique_ptr<Replay> replay_;
  std::unique_ptr<Queue> queue_;  // Last: its destructor waits for all that uses the above.
};

}  // namespace clnn
