#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/device/event.h"
#include "engine/runtime/frame.h"
#include "engine/vision/placement.h"

namespace clnn {

// One region of one frame, to go through a model.
struct Request {
  Frame frame;
  Rect region;  // Inside the frame, and not empty.
  float threshold = 0;
  // Requests of one stream start in order; streams take turns.
  const void* stream = nullptr;
  bool keep_picture = false;
};

// A submitted request. Read the fields below `done` only once it has succeeded.
struct Job {
  Event done;
  Placement placement;
  std::vector<float> candidates;  // The rows of op::KeepAbove's output that are in use.
  // With keep_picture: what the model saw before normalising, as packed RGB of the input's size.
  std::vector<uint8_t> picture;
  size_t host_copy_bytes = 0;  // Pixels that were copied from the host to the device.
  uint64_t batch_number = 0;   // Equal for jobs that ran together.
};

}  // namespace clnn
