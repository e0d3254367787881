#include "clnn/event.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "engine/base/error.h"

namespace clnn {

struct Event::State {
  // Returns false, and changes nothing, if the event was done already.
  static bool complete(std::shared_ptr<State> state, std::optional<std::string> error,
                       std::vector<ProfilingInterval> profile) {
    std::vector<Handler> handlers;
    {
      const std::lock_guard lock(state->mutex);
      if (state->done) return false;
      state->done = true;
      state->error = std::move(error);
      state->profile = std::move(profile);
      handlers.swap(state->handlers);
    }
    state->finished.notify_all();
    const Event event(std::move(state));
    for (const Handler& handler : handlers) handler(event);
    return true;
  }

  std::mutex mutex;
  std::condition_variable finished;
  bool done = false;
  std::optional<std::string> error;
  std::vector<ProfilingInterval> profile;
  std::vector<Handler> handlers;
};

// An event without a state has succeeded, so the default one costs no allocation.
Event::Event() = default;

Event::Event(std::shared_ptr<State> state) : state_(std::move(state)) {}

bool Event::done() const {
  if (!state_) return true;
  const std::lock_guard lock(state_->mutex);
  return state_->done;
}

std::optional<std::string> Event::error() const {
  if (!state_) return std::nullopt;
  const std::lock_guard lock(state_->mutex);
  return state_->error;
}

void Event::wait() const {
  if (!state_) return;
  std::unique_lock lock(state_->mutex);
  state_->finished.wait(lock, [this] { return state_->done; });
  if (state_->error) throw Error(*state_->error);
}

void Event::on_done(Handler handler) const {
  if (state_) {
    const std::lock_guard lock(state_->mutex);
    if (!state_->done) {
      state_->handlers.push_back(std::move(handler));
      return;
    }
  }
  handler(*this);
}

std::vector<ProfilingInterval> Event::profile() const {
  if (!state_) return {};
  const std::lock_guard lock(state_->mutex);
  return state_->profile;
}

UserEvent::UserEvent() : state_(std::make_shared<Event::State>()) {}

UserEvent::~UserEvent() {
  if (state_) Event::State::complete(state_, "the work was abandoned before it ended", {});
}

Event UserEvent::event() const { return Event(state_); }

void UserEvent::set(std::vector<ProfilingInterval> profile) {
  require(state_ && Event::State::complete(state_, std::nullopt, std::move(profile)),
          "a user event can be set only once");
}

void UserEvent::set_error(std::string cause) {
  require(state_ && Event::State::complete(state_, std::move(cause), {}),
          "a user event can be set only once");
}

Event when_all(const std::vector<Event>& events) {
  if (events.empty()) return {};
  if (events.size() == 1) return events.front();

  struct Join {
    UserEvent all;
    std::mutex mutex;
    size_t remaining = 0;
    std::optional<std::string> first_error;
  };
  const auto join = std::make_shared<Join>();
  join->remaining = events.size();
  for (const Event& event : events) {
    event.on_done([join](const Event& ended) {
      {
        const std::lock_guard lock(join->mutex);
        if (!join->first_error) join->first_error = ended.error();
        if (--join->remaining > 0) return;
      }
      if (join->first_error) {
        join->all.set_error(*join->first_error);
      } else {
        join->all.set();
      }
    });
  }
  return join->all.event();
}

}  // namespace clnn
