#include "engine/stream/pace.h"

#include <gtest/gtest.h>

#include <array>

namespace clnn::test {
namespace {

using std::chrono::milliseconds;

class Paces : public testing::Test {
 protected:
  // Of a network with 60 launches, after a batch from so many streams.
  Pace::Clock::duration pause(size_t streams, Pace::Load waiting, milliseconds since_seen = {}) {
    Pace pace(60, 32);
    for (size_t i = 0; i < streams; ++i) pace.saw(&ids_.at(i), now_ - since_seen);
    pace.started(now_);
    return pace.next_start(waiting) - now_;
  }

 private:
  Pace::Clock::time_point now_ = Pace::Clock::now();
  std::array<int, 16> ids_{};
};

TEST_F(Paces, ManyStreamsGatherTheirFrames) { EXPECT_EQ(pause(16, {2, 2}), milliseconds(3)); }

TEST_F(Paces, NothingWaitsWhenMoreCannotBeExpected) {
  EXPECT_EQ(pause(3, {1, 1}), milliseconds(0));
  EXPECT_EQ(pause(16, {2, 32}), milliseconds(0));
  EXPECT_EQ(pause(8, {8, 8}), milliseconds(0));
  EXPECT_EQ(pause(16, {1, 1}, milliseconds(500)), milliseconds(0));
}

}  // namespace
}  // namespace clnn::test
