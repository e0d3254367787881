#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/replay.h"
#include "engine/stream/job.h"
#include "engine/stream/preprocessor.h"
#include "engine/stream/prompt_input.h"

namespace clnn {

// A program that takes a picture, and perhaps prompts. If it takes a threshold after those, its
// first output is op::KeepAbove's.
struct FrameModel {
  std::shared_ptr<const Program> program;
  Recipe recipe;
  bool channels_last = false;  // Whether the picture's shape is NHWC.

  bool prompted() const {
    return program->inputs().size() > 1 && program->inputs()[1].name == kPromptsInput;
  }
  bool filtered() const { return program->inputs().size() > (prompted() ? 2 : 1); }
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

// Takes one batch at a time from frames to outputs, on a queue of its own. Use it from one thread.
class BatchRunner {
 public:
  // Blocks while it runs once, so that no frame waits for a driver's late compilation.
  explicit BatchRunner(FrameModel model);

  // Returns once the work is enqueued. A request that cannot be read fails alone.
  Event start(std::vector<Ticket> tickets);
  // Call it when start()'s event is done. Drops the frames, then sets the jobs' events.
  void finish(const Event& end);

 private:
  // What of one output comes back with the batch.
  struct Readback {
    Rows rows;
    std::unique_ptr<PinnedMemory> to;
  };

  void admit_all(std::span<Ticket> tickets);
  // The tickets are regions of one frame. They join the batch, or fail.
  void admit(std::span<Ticket> tickets);
  void enqueue_pictures(std::span<Ticket> tickets);
  void keep_picture(const Frame& frame, Job& job);
  void drain();
  void enqueue_network();
  void read_outputs(Job& job, size_t sample);
  std::vector<std::byte> records_in_use(std::span<const std::byte> first, size_t sample);
  void warm_up();

  FrameModel model_;
  Preprocessor preprocessor_;
  TensorView picture_;

  std::unique_ptr<PinnedMemory> thresholds_;
  std::optional<PromptInput> prompts_;
  std::vector<Readback> readbacks_;
  std::shared_ptr<Memory> kept_picture_;
  std::vector<Ticket> tickets_;
  std::unique_ptr<Replay> replay_;
  std::unique_ptr<Queue> queue_;  // Last: its destructor waits for all that uses the above.
};

}  // namespace clnn
