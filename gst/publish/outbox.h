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
// them. It reports every outage and every message that it gives up.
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

  // `broker` names it in reports, which come on any thread until close() returns.
  Outbox(std::string broker, size_t limit_bytes, Report report);

  Counts counts() const;

  // For the stream. push() and drain() throw Error if the broker has never accepted the client.

  // Never blocks. Past the limit, the oldest messages that are not on their way are dropped.
  void push(std::string text);
  // Blocks until all is confirmed, nothing has been for `patience`, or waiting is forbidden.
  void drain(Clock::duration patience);
  void allow_waiting(bool allowed);
  // Gives what is on its way a moment to arrive, drops the rest, and tells the sender to stop.
  void close();

  // For the sender.

  // The oldest waiting message, unless `window` are on their way already.
  std::optional<Letter> take(size_t window);
  void confirm(uintptr_t number);
  void reject(uintptr_t number, const std::string& cause);
  // The connection has ended, and what was on its way must be sent again.
  void put_back();

  void connected();
  void disconnected(const std::string& cause);
  // Wrong credentials do not mend themselves, unless they have worked before.
  void refused(const std::string& cause);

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
  // These release the lock.
  void report_drops(Lock& lock, Clock::duration least_interval);
  void report(Lock& lock, GstMessageType type, const std::string& text);

  const std::string broker_;
  const size_t limit_bytes_;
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
  std::optional<std::string> outage_;  // Its latest cause.
  std::optional<std::string> refusal_;
  bool was_connected_ = false;
  bool may_wait_ = true;
  bool closed_ = false;
};

}  // namespace clnn::gst
