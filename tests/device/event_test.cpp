#include "clnn/event.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "engine/base/error.h"

namespace clnn {
namespace {

using testing::HasSubstr;
using testing::Optional;
using testing::ThrowsMessage;

TEST(Event, DefaultHasSucceeded) {
  const Event event;
  EXPECT_TRUE(event.done());
  EXPECT_FALSE(event.error());
  EXPECT_NO_THROW(event.wait());
}

TEST(Event, HandlersRunOnceWhetherAddedEarlyOrLate) {
  UserEvent user;
  int calls = 0;
  user.event().on_done([&](const Event& event) { calls += event.done() ? 1 : 100; });
  EXPECT_EQ(calls, 0);
  user.set({{.name = "conv"}});
  EXPECT_EQ(calls, 1);
  user.event().on_done([&](const Event&) { ++calls; });
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(user.event().profile().at(0).name, "conv");
}

TEST(Event, IsSetOnlyOnce) {
  UserEvent user;
  user.set();
  EXPECT_THROW(user.set(), Error);
  EXPECT_THROW(user.set_error("late"), Error);
  EXPECT_FALSE(user.event().error());
}

TEST(Event, WaitThrowsTheCauseSetByAnotherThread) {
  UserEvent user;
  const Event event = user.event();
  const std::jthread setter([&] { user.set_error("out of memory"); });
  EXPECT_THAT([&] { event.wait(); }, ThrowsMessage<Error>(HasSubstr("out of memory")));
}

TEST(Event, FailsWhenAbandonedButNotWhenMoved) {
  auto first = std::make_unique<UserEvent>();
  const Event event = first->event();
  auto second = std::make_unique<UserEvent>(std::move(*first));
  first.reset();
  EXPECT_FALSE(event.done());
  second.reset();
  EXPECT_THAT(event.error(), Optional(HasSubstr("abandoned")));
}

TEST(Event, HandlerMayDestroyTheUserEvent) {
  auto user = std::make_unique<UserEvent>();
  const Event event = user->event();
  event.on_done([&](const Event&) { user.reset(); });
  user->set();
  EXPECT_EQ(user, nullptr);
  EXPECT_FALSE(event.error());
}

TEST(Event, NoHandlerIsLostInARaceWithCompletion) {
  std::atomic<int> calls = 0;
  for (int round = 0; round < 200; ++round) {
    UserEvent user;
    const Event event = user.event();
    const std::jthread setter([&] { user.set(); });
    for (int i = 0; i < 10; ++i) event.on_done([&](const Event&) { ++calls; });
  }
  EXPECT_EQ(calls, 2000);
}

TEST(WhenAll, WaitsForEveryEventAndKeepsTheFirstFailure) {
  UserEvent a;
  UserEvent b;
  UserEvent c;
  const Event all = when_all({a.event(), Event(), b.event(), c.event()});
  b.set_error("first");
  a.set_error("second");
  EXPECT_FALSE(all.done());
  c.set();
  EXPECT_EQ(all.error(), "first");
}

TEST(WhenAll, OfNothingOrOfSuccessesSucceeds) {
  EXPECT_TRUE(when_all({}).done());
  EXPECT_NO_THROW(when_all({Event(), Event()}).wait());
}

}  // namespace
}  // namespace clnn
