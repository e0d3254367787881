#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace clnn {

// For work that memory limits, of which more threads would do no more.
inline size_t host_threads() { return std::clamp(std::thread::hardware_concurrency(), 1U, 16U); }

// Calls `work` with each number below `count`, on up to `threads` threads, this one among them.
// Waits for all, and then passes an exception on.
template <typename Work>
void for_each_in_parallel(size_t count, size_t threads, Work work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < std::min(threads, count); ++i)
    helpers.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (auto& helper : helpers) helper.get();
}

}  // namespace clnn
