#include "engine/device/cl/host_views.h"

#include <iterator>

namespace clnn::opencl {

std::shared_ptr<Memory> HostViews::over(std::span<const std::byte> bytes,
                                        const std::function<std::shared_ptr<Memory>()>& make) {
  const std::byte* const end = bytes.data() + bytes.size();
  const std::lock_guard lock(mutex_);
  std::erase_if(by_start_, [](const auto& entry) { return entry.second.memory.expired(); });
  // They do not overlap, so only the last one that starts before the end can reach the bytes.
  if (const auto after = by_start_.lower_bound(end); after != by_start_.begin()) {
    const auto& [start, view] = *std::prev(after);
    if (start == bytes.data() && view.end == end) {
      if (std::shared_ptr<Memory> same = view.memory.lock()) return same;
    } else if (std::less()(bytes.data(), view.end)) {
      return nullptr;
    }
  }
  std::shared_ptr<Memory> memory = make();
  by_start_[bytes.data()] = {end, memory};
  return memory;
}

}  // namespace clnn::opencl
