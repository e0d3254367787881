#pragma once

#include <map>
#include <memory>
#include <vector>

#include "engine/library/kernel_builder.h"
#include "engine/runtime/engine.h"
#include "engine/runtime/frame.h"
#include "engine/vision/placement.h"

namespace clnn {

// Where a picture goes: sample `sample` of a tensor whose view has the axes (channel, row, column).
struct PictureTarget {
  std::shared_ptr<Memory> memory;
  TensorView view;
  int sample = 0;
};

// Turns frames into a model's input, with one launch each. Use it from one thread at a time, and on
// one queue.
class Preprocessor {
 public:
  explicit Preprocessor(Engine& engine) : engine_(engine) {}

  // The frame must stay valid and unchanged until release(). Blocks while a kernel compiles, once
  // for each kind of memory, sample size and target type. Shared memory is acquired for this launch
  // alone. Returns the bytes that it copies from the host. Throws Error if the frame's planes are
  // too small for what it claims to be.
  size_t enqueue(Queue& queue, const Frame& frame, const Placement& placement, const Recipe& recipe,
                 const PictureTarget& target);

  // Lets go of the frames' memory. Call it once the queue has run all that was enqueued.
  void release() {
    held_.clear();
    last_moved_.clear();
  }

 private:
  struct Variant {
    std::unique_ptr<Kernel> kernel;
    Dispatch dispatch;
  };

  Plane on_device(Queue& queue, const Plane& plane, size_t number, size_t& copied_bytes);
  std::shared_ptr<Memory> upload(Queue& queue, std::span<const std::byte> bytes, size_t number);

  Engine& engine_;
  std::map<std::tuple<bool, bool, DataType, Shape>, Variant> variants_;
  std::vector<std::shared_ptr<Memory>> staging_;  // By plane; the queue's order makes one enough.
  std::vector<std::shared_ptr<Memory>> held_;
  std::vector<Plane> last_moved_;  // By plane, with both `host` and `memory`. Regions share it.
};

// The kernel that Preprocessor would run, for checking its source.
KernelSource preprocess_source(const DeviceInfo& device, const Frame& frame,
                               const TensorView& target);

}  // namespace clnn
