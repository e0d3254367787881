#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string_view>

namespace clnn::tool {

// On standard error: redrawn in place on a terminal, and else a line every few seconds.
class ProgressBar {
 public:
  ~ProgressBar() {
    if (on_terminal_) fmt::print(stderr, "\r\033[K");
  }

  void show(std::optional<double> fraction, std::string_view text) {
    if (!on_terminal_ && Clock::now() < next_line_) return;
    next_line_ = Clock::now() + std::chrono::seconds(5);
    std::string bar;
    if (fraction) {
      const auto percent = static_cast<size_t>(100 * std::clamp(*fraction, 0.0, 1.0));
      bar = fmt::format("[{:<20}] {:3}%  ", std::string(percent / 5, '#'), percent);
    }
    if (on_terminal_) {
      // Wrapping is off meanwhile, as only the last row of a wrapped line could be redrawn.
      fmt::print(stderr, "\033[?7l{}{}\033[K\033[?7h\r", bar, text);
    } else {
      fmt::print(stderr, "{}{}\n", bar, text);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  const bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point next_line_ = Clock::now();
};

}  // namespace clnn::tool
