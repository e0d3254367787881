#include "engine/stream/host_planes.h"

#include <algorithm>
#include <utility>

namespace clnn {
namespace {

// The whole blocks around a plane, and around the frame's other planes that share one with it. A
// block lies within a page, so its other bytes can be read.
std::span<const std::byte> blocks_around(const Plane& plane, const Frame& frame, size_t block) {
  if (block == 1) return plane.host;
  const auto bounds = [&](const Plane& each) {
    const auto start = reinterpret_cast<uintptr_t>(each.host.data());
    return std::pair(start / block * block, (start + each.host.size() + block - 1) / block * block);
  };
  auto [first, end] = bounds(plane);
  for (size_t round = 1; round < frame.planes.size(); ++round) {
    for (const Plane& other : frame.planes) {
      const auto [its_first, its_end] = bounds(other);
      if (other.host.empty() || its_first >= end || its_end <= first) continue;
      first = std::min(first, its_first);
      end = std::max(end, its_end);
    }
  }
  return {reinterpret_cast<const std::byte*>(first), end - first};
}

}  // namespace

std::vector<Plane> HostPlanes::on_device(Queue& queue, const Frame& frame, size_t& copied_bytes) {
  const DeviceInfo& info = device_.info();
  const bool in_place = info.shares_host_memory();
  std::vector<Plane> planes = frame.planes;
  last_moved_.resize(std::max(last_moved_.size(), planes.size()));
  for (size_t number = 0; number < planes.size(); ++number) {
    Plane& plane = planes[number];
    if (plane.memory || plane.host.empty()) continue;
    const std::span bytes = blocks_around(plane, frame, in_place ? info.host_alignment : 1);
    const auto is_same = [&](const Moved& moved) {
      return moved.host.data() == bytes.data() && moved.host.size() == bytes.size();
    };
    Moved& last = last_moved_[number];
    if (!is_same(last) && number > 0 && is_same(last_moved_[number - 1]) && in_place) {
      last = last_moved_[number - 1];
    } else if (!is_same(last)) {
      last = {bytes,
              in_place ? held_.emplace_back(device_.wrap(bytes)) : upload(queue, bytes, number)};
      if (!last.memory->is_host_view()) copied_bytes += bytes.size();
    }
    plane = {.memory = last.memory,
             .offset_bytes = static_cast<size_t>(plane.host.data() - bytes.data()),
             .stride_bytes = plane.stride_bytes};
  }
  return planes;
}

void HostPlanes::release() {
  held_.clear();
  last_moved_.clear();
}

std::shared_ptr<Memory> HostPlanes::upload(Queue& queue, std::span<const std::byte> bytes,
                                           size_t number) {
  staged_.resize(std::max(staged_.size(), number + 1));
  std::shared_ptr<Memory>& staging = staged_[number];
  if (!staging || staging->size_bytes() < bytes.size())
    held_.push_back(std::exchange(staging, device_.allocate(bytes.size())));
  queue.write(*staging, 0, bytes);
  return staging;
}

}  // namespace clnn
