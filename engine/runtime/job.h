#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/device/event.h"
#include "engine/runtime/frame.h"
#include "engine/vision/placement.h"

namespace clnn {

class Program;

// What a recurrent model remembers of one stream. A new one stands for zeros. Only the scheduler's
// thread touches the members.
struct RecurrentState {
  std::shared_ptr<const Program> program;  // The one that wrote it. Any other starts afresh.
  std::vector<std::shared_ptr<Memory>> current;
  std::vector<std::shared_ptr<Memory>> next;
};

// One region of one frame, to go through a model.
struct Request {
  Frame frame;
  Rect region;  // Inside the frame, and not empty.
  float threshold = 0;
  // Requests of one stream start in order; streams take turns.
  const void* stream = nullptr;
  bool keep_picture = false;
  std::optional<TurnedBox> turned;  // The part of `region` to take, set upright.
  // Without one, a recurrent model sees the region as a stream's first and only frame.
  std::shared_ptr<RecurrentState> state;
};

// A submitted request. Read the fields below `done` only once it has succeeded.
struct Job {
  Event done;
  Placement placement;
  // Dense, each in its port's type. Of op::KeepAbove's output, only the rows that are in use.
  std::vector<std::vector<std::byte>> outputs;
  // With keep_picture: what the model saw before normalising, as packed RGB of the input's size.
  std::vector<uint8_t> picture;
  size_t host_copy_bytes = 0;  // Pixels that were copied from the host to the device.
  uint64_t batch_number = 0;   // Equal for jobs that ran together.
  double batch_fill = 0;       // Their number, as a fraction of the largest batch.

  template <typename T = float>
  std::span<const T> output(size_t number) const {
    const std::vector<std::byte>& bytes = outputs.at(number);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

}  // namespace clnn
