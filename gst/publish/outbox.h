#pragma once

#include <gst/gst.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "engine/base/file_descriptor.h"

namespace clnn::gst {

// The messages that a broker has not confirmed yet, between a stream and the thread that sends
// them. It reports every outage, and a message that it gives up is an error by the stream's end.
class Outbox {
 public:
  using Clock = std::chrono::steady_clock;
  using Report = std::function<void(GstMessageType, const std::string&)>;

  struct Counts {
    uint64_t sent = 0;
    uint64_t dropped = 0;
    uint64_t waiting = 0;
    uint64_t waiting_bytes = 0;
  };

  struct Letter {
    uintptr_t number;
    std::string_view text;  // Valid until the letter is settled or put back.
  };

  // `broker` names it in reports, which come on any thread until close() returns. The stream waits
  // `patience` for each next confirmation.
  Outbox(std::string broker, size_t limit_bytes, Clock::duration patience, Report report);

  Counts counts() const;

  // For the stream. push() and drain() throw Error if the broker will not take the messages.

  // Past the limit it blocks. For a live stream it never does, and drops the oldest messages that
  // are not on their way.
  void push(std::string text, bool live);
  // Blocks until all is confirmed. Also throws if any message was dropped.
  void drain();
  // While it is forbidden, push() goes past the limit and drain() returns at once.
  void allow_waiting(bool allowed);
  // Lets a connected broker take what is left, drops the rest, and tells the sender to stop.
  void close();

  // For the sender.

  // The oldest waiting message, unless `window` are on their way already.
  std::optional<Letter> take(size_t window);
  void confirm(uintptr_t number);
  // A failure, but for a live stream of which the broker has taken other messages.
  void reject(uintptr_t number, const std::string& cause);
  // The connection has ended, and what was on its way must be sent again.
  void put_back();

  void connected();
  void disconnected(const std::string& cause);
  // Wrong credentials or settings do not mend themselves, unless they have worked before.
  void refused(const std::string& cause, std::string_view remedy = "Check username and password.");

  // Blocks until there may be a new letter, the socket has one of poll()'s `events`, or the time
  // is up. A negative socket or time means none. False if the sender must stop.
  bool wait(int socket, short events, std::chrono::milliseconds timeout);
  void wake() const;
  // Like wait(), but new letters do not end it.
  bool pause(Clock::duration time);

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool is_empty() const { return waiting_.empty() && on_their_way_.empty(); }
  void drop(const std::string& text, std::string cause);
  void drop_rejected(const std::string& text, const std::string& cause);
  void drop_oldest_past_limit();
  // Throws the failure, or one of its own when the patience is used up.
  void wait_for_broker(Lock& lock, const std::function<bool()>& enough);
  [[noreturn]] void give_up(const std::string& text);
  std::string describe_losses() const;
  // These release the lock.
  void report_drops(Lock& lock, Clock::duration least_interval);
  void report(Lock& lock, GstMessageType type, const std::string& text);

  const std::string broker_;
  const size_t limit_bytes_;
  const Clock::duration patience_;
  const FileDescriptor wake_;

  std::recursive_mutex report_mutex_;
  Report report_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> waiting_;
  std::map<uintptr_t, std::string> on_their_way_;
  size_t bytes_ = 0;  // Of both.
  size_t bytes_on_their_way_ = 0;
  uintptr_t next_number_ = 0;
  Counts counts_;
  int fruitless_connections_ = 0;

  uint64_t reported_drops_ = 0;
  std::optional<Clock::time_point> drops_reported_at_;
  std::string drop_cause_;
  std::optional<std::string> outage_;   // Its latest cause.
  std::optional<std::string> failure_;  // For the stream to throw.
  uint64_t losses_in_errors_ = 0;
  bool live_ = false;
  bool was_connected_ = false;
  bool may_wait_ = true;
  bool closed_ = false;
};

}  // namespace clnn::gst
