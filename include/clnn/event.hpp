#pragma once

// Completion of asynchronous work.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace clnn {

struct ProfilingInterval {
  std::string name;
  std::chrono::nanoseconds start{};  // From the start of the first interval.
  std::chrono::nanoseconds duration{};
};

// The end of some work, in success or failure. Copies refer to the same event, and every method
// may be called from any thread.
class Event {
 public:
  // Must be brief, and must neither throw nor wait for another event.
  using Handler = std::function<void(const Event&)>;

  // An event that has already succeeded.
  Event();

  bool done() const;
  // The cause of a failure; nothing while the work runs or after it succeeded.
  std::optional<std::string> error() const;
  // Blocks until done. Throws Error if the work failed.
  void wait() const;
  // The handler runs exactly once: on the thread that completes the event, or right here if the
  // event is done.
  void on_done(Handler handler) const;
  // One interval for each kernel, once done, if the work ran with profiling.
  std::vector<ProfilingInterval> profile() const;

 private:
  friend class UserEvent;
  struct State;
  explicit Event(std::shared_ptr<State> state);

  std::shared_ptr<State> state_;
};

// The right to complete an event, once. Dropping it unset fails the event, so nothing waits for
// ever.
class UserEvent {
 public:
  UserEvent();
  UserEvent(UserEvent&&) noexcept = default;
  UserEvent& operator=(UserEvent&&) = delete;
  ~UserEvent();

  Event event() const;
  // Both run the handlers before they return, and throw Error if the event is already done.
  void set(std::vector<ProfilingInterval> profile = {});
  void set_error(std::string cause);

 private:
  std::shared_ptr<Event::State> state_;
};

// Done when all of `events` are; fails with the first failure among them.
Event when_all(const std::vector<Event>& events);

}  // namespace clnn

#pragma GCC visibility pop
