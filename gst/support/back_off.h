#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace clnn::gst {

// The waits between attempts to connect. They double, up to a limit.
class BackOff {
 public:
  static constexpr std::chrono::milliseconds kFirst{250};

  explicit BackOff(std::chrono::milliseconds longest) : longest_(longest) {}

  std::chrono::milliseconds next() { return std::exchange(wait_, std::min(2 * wait_, longest_)); }
  void reset() { wait_ = kFirst; }

 private:
  std::chrono::milliseconds longest_;
  std::chrono::milliseconds wait_ = kFirst;
};

}  // namespace clnn::gst
