#include "gst/publish/outbox.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

using namespace std::chrono_literals;

constexpr auto kDropReportInterval = 10s;
constexpr auto kClosingPatience = 1s;
// An MQTT broker answers a message that is too large by hanging up, every time.
constexpr int kMostAttempts = 5;

}  // namespace

Outbox::Outbox(std::string broker, size_t limit_bytes, Report report)
    : broker_(std::move(broker)),
      limit_bytes_(limit_bytes),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      report_(std::move(report)) {
  require(!!wake_, "Cannot make a descriptor: {}", g_strerror(errno));
}

Outbox::Counts Outbox::counts() const {
  const Lock lock(mutex_);
  if (closed_) return counts_;
  return {counts_.sent, counts_.dropped, waiting_.size() + on_their_way_.size(), bytes_};
}

void Outbox::push(std::string text) {
  Lock lock(mutex_);
  if (refusal_) throw Error(*refusal_);
  bytes_ += text.size();
  if (bytes_on_their_way_ + text.size() > limit_bytes_) {
    drop(text, fmt::format("one of {} bytes does not fit into buffer-limit", text.size()));
  } else {
    text.shrink_to_fit();
    waiting_.push_back(std::move(text));
    if (waiting_.size() == 1) wake();
  }
  while (bytes_ > limit_bytes_) {
    drop(waiting_.front(),
         fmt::format("more than buffer-limit, {} bytes, was waiting", limit_bytes_));
    waiting_.pop_front();
  }
  report_drops(lock, kDropReportInterval);
}

void Outbox::drain(Clock::duration patience) {
  Lock lock(mutex_);
  const auto over = [&] { return is_empty() || refusal_ || !may_wait_; };
  for (bool progress = true; progress && !over();) {
    const uint64_t sent = counts_.sent;
    progress = changed_.wait_for(lock, patience, [&] { return over() || counts_.sent != sent; });
  }
  if (refusal_) throw Error(*refusal_);
  if (!over()) {
    report(lock, GST_MESSAGE_WARNING,
           fmt::format("The stream has ended, and {} messages have not reached {}: {}. They are "
                       "lost if the pipeline stops now.",
                       waiting_.size() + on_their_way_.size(), broker_,
                       outage_.value_or("it does not answer")));
    lock.lock();
  }
  report_drops(lock, {});
}

void Outbox::allow_waiting(bool allowed) {
  const Lock lock(mutex_);
  may_wait_ = allowed;
  changed_.notify_all();
}

void Outbox::close() {
  Lock lock(mutex_);
  changed_.wait_for(lock, kClosingPatience, [&] { return is_empty() || outage_ || refusal_; });
  if (!is_empty()) drop_cause_ = "the element stopped before they were confirmed";
  counts_.dropped += waiting_.size() + on_their_way_.size();
  waiting_.clear();
  closed_ = true;
  changed_.notify_all();
  wake();
  report_drops(lock, {});
  const std::lock_guard report_lock(report_mutex_);
  report_ = nullptr;
}

std::optional<Outbox::Letter> Outbox::take(size_t window) {
  const Lock lock(mutex_);
  // What a client library holds cannot be dropped, and must leave room for the newest messages.
  if (waiting_.empty() || on_their_way_.size() >= window ||
      bytes_on_their_way_ > limit_bytes_ / 2) {
    return {};
  }
  const auto& [number, text] =
      *on_their_way_.emplace(next_number_++, std::move(waiting_.front())).first;
  waiting_.pop_front();
  bytes_on_their_way_ += text.size();
  return Letter{number, text};
}

void Outbox::confirm(uintptr_t number) {
  const Lock lock(mutex_);
  const auto letter = on_their_way_.extract(number);
  if (!letter || closed_) return;
  bytes_ -= letter.mapped().size();
  bytes_on_their_way_ -= letter.mapped().size();
  ++counts_.sent;
  fruitless_connections_ = 0;
  changed_.notify_all();
}

void Outbox::reject(uintptr_t number, const std::string& cause) {
  Lock lock(mutex_);
  const auto letter = on_their_way_.extract(number);
  if (!letter || closed_) return;
  bytes_on_their_way_ -= letter.mapped().size();
  drop(letter.mapped(), cause);
  changed_.notify_all();
  report_drops(lock, kDropReportInterval);
}

void Outbox::put_back() {
  Lock lock(mutex_);
  if (on_their_way_.empty() || closed_) return;
  while (!on_their_way_.empty()) {
    waiting_.push_front(std::move(on_their_way_.extract(std::prev(on_their_way_.end())).mapped()));
  }
  bytes_on_their_way_ = 0;
  if (++fruitless_connections_ < kMostAttempts) return;
  fruitless_connections_ = 0;
  drop(waiting_.front(),
       fmt::format("the connection ended {} times at one of {} bytes, which may be too large",
                   kMostAttempts, waiting_.front().size()));
  waiting_.pop_front();
  changed_.notify_all();
  report_drops(lock, kDropReportInterval);
}

void Outbox::connected() {
  Lock lock(mutex_);
  was_connected_ = true;
  if (!std::exchange(outage_, {})) return;
  report(lock, GST_MESSAGE_INFO, fmt::format("Connected to {}", broker_));
  lock.lock();
  report_drops(lock, {});
}

void Outbox::disconnected(const std::string& cause) {
  Lock lock(mutex_);
  if (std::exchange(outage_, cause) || refusal_) return;
  changed_.notify_all();
  report(
      lock, GST_MESSAGE_WARNING,
      fmt::format("No connection to {}: {}. Trying again, and keeping up to {} bytes of messages.",
                  broker_, cause, limit_bytes_));
}

void Outbox::refused(const std::string& cause) {
  {
    const Lock lock(mutex_);
    if (!was_connected_) {
      refusal_ = fmt::format("Refused by {}: {}. Check username and password.", broker_, cause);
      changed_.notify_all();
    }
  }
  disconnected(cause);
}

bool Outbox::wait(int socket, short events, std::chrono::milliseconds timeout) {
  std::array<pollfd, 2> watched{{{wake_.get(), POLLIN, 0}, {socket, events, 0}}};
  poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
  eventfd_t wakes = 0;
  if (watched[0].revents) eventfd_read(wake_.get(), &wakes);
  const Lock lock(mutex_);
  return !closed_;
}

void Outbox::wake() const { eventfd_write(wake_.get(), 1); }

bool Outbox::pause(Clock::duration time) {
  Lock lock(mutex_);
  return !changed_.wait_for(lock, time, [&] { return closed_; });
}

void Outbox::drop(const std::string& text, std::string cause) {
  bytes_ -= text.size();
  ++counts_.dropped;
  drop_cause_ = std::move(cause);
}

void Outbox::report_drops(Lock& lock, Clock::duration least_interval) {
  if (counts_.dropped == reported_drops_ ||
      (drops_reported_at_ && Clock::now() - *drops_reported_at_ < least_interval)) {
    return lock.unlock();
  }
  drops_reported_at_ = Clock::now();
  const uint64_t count = counts_.dropped - std::exchange(reported_drops_, counts_.dropped);
  report(lock, GST_MESSAGE_WARNING,
         fmt::format("Dropped {} of the messages for {} ({} in all): {}", count, broker_,
                     counts_.dropped, drop_cause_));
}

void Outbox::report(Lock& lock, GstMessageType type, const std::string& text) {
  lock.unlock();
  const std::lock_guard report_lock(report_mutex_);
  if (report_) report_(type, text);
}

}  // namespace clnn::gst
