// Skipping frames of a live source, on a simulated clock.

#include "gst/infer/live_lag.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace clnn::gst::test {
namespace {

constexpr double kFrame = 1.0 / 30;

struct Scenario {
  double model_seconds = 0;
  double build_seconds = 0;
  double downstream_seconds = 0;  // What each frame costs elsewhere.
  double stall_seconds = 0;       // The network holds frames back for so long, after 20 s.
  bool source_waits = false;      // It makes a frame only when asked, and queues none.
};

// Over the last 20 s of a minute.
struct Outcome {
  double oldest_result = 0;
  int looks = 0;
  int longest_gap = 0;
};

Outcome simulate(const Scenario& scenario) {
  LiveLag lag;
  Outcome outcome;
  double now = scenario.build_seconds;
  double held_up = scenario.build_seconds;
  int gap = 0;
  for (int frame = 0; frame < 1800; ++frame) {
    const double captured = frame * kFrame;
    const bool is_stalled = captured >= 20 && captured < 20 + scenario.stall_seconds;
    now = std::max(now, is_stalled ? 20 + scenario.stall_seconds : captured);
    if (scenario.source_waits) now = std::max(now, captured + scenario.build_seconds);
    const bool skip = lag.must_skip({.now = now, .timestamp = captured, .held_up = held_up}, 0.5);
    held_up = skip ? 0 : scenario.model_seconds;
    now += held_up + scenario.downstream_seconds;
    gap = skip ? gap + 1 : 0;
    if (frame < 1200) continue;
    outcome.oldest_result = std::max(outcome.oldest_result, now - captured);
    outcome.looks += skip ? 0 : 1;
    outcome.longest_gap = std::max(outcome.longest_gap, gap);
  }
  return outcome;
}

TEST(LiveLag, AModelThatKeepsUpSeesEveryFrameAfterAnyStartOrStall) {
  const Outcome outcome =
      simulate({.model_seconds = 0.03, .build_seconds = 15, .stall_seconds = 3});
  EXPECT_EQ(outcome.looks, 600);
  EXPECT_LT(outcome.oldest_result, 1);
}

TEST(LiveLag, ASlowModelStaysBusyAndNearThePresent) {
  for (const double seconds : {0.04, 0.1, 0.6}) {
    const Outcome outcome =
        simulate({.model_seconds = seconds, .build_seconds = 5, .stall_seconds = 3});
    EXPECT_LT(outcome.oldest_result, seconds + 0.2) << seconds;
    EXPECT_GT(outcome.looks * seconds, 19) << seconds;
    EXPECT_LE(outcome.longest_gap, seconds / kFrame + 1) << seconds;
  }
}

TEST(LiveLag, NothingIsSkippedForLongWhereThatWouldNotHelp) {
  EXPECT_EQ(simulate({.model_seconds = 0.01, .build_seconds = 5, .source_waits = true}).looks, 600);
  EXPECT_GT(simulate({.model_seconds = 0.001, .downstream_seconds = 0.05}).looks, 500);
}

}  // namespace
}  // namespace clnn::gst::test
