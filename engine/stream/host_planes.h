#pragma once

#include <vector>

#include "clnn/frame.hpp"

namespace clnn {

// Brings the planes that are in host memory to a device, in place if it can read them so. Use it
// with one queue.
class HostPlanes {
 public:
  explicit HostPlanes(Device& device) : device_(device) {}

  // The frame's planes, all with `memory`. Adds the bytes that had to be copied.
  std::vector<Plane> on_device(Queue& queue, const Frame& frame, size_t& copied_bytes);
  // Call it once the queue has run all that reads them.
  void release();

 private:
  struct Moved {
    std::span<const std::byte> host;
    std::shared_ptr<Memory> memory;
  };

  std::shared_ptr<Memory> upload(Queue& queue, std::span<const std::byte> bytes, size_t number);

  Device& device_;
  std::vector<std::shared_ptr<Memory>> staged_;  // By plane; the queue's order makes one enough.
  std::vector<std::shared_ptr<Memory>> held_;
  std::vector<Moved> last_moved_;  // By plane. The regions of a frame share it.
};

}  // namespace clnn
