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
// An MQTT 3.1.1 broker answers a message that is too large by hanging up, every time.
constexpr int kMostAttempts = 5;

}  // namespace

Outbox::Outbox(std::string broker, size_t limit_bytes, Clock::duration patience, Report report)
    : broker_(std::move(broker)),
      limit_bytes_(limit_bytes),
      patience_(patience),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      report_(std::move(report)) {
  require(!!wake_, "Cannot make a descriptor: {}", g_strerror(errno));
}

Outbox::Counts Outbox::counts() const {
  const Lock lock(mutex_);
  if (closed_) return counts_;
  return {counts_.sent, counts_.dropped, waiting_.size() + on_their_way_.size(), bytes_};
}

void Outbox::push(std::string text, bool live) {
  Lock lock(mutex_);
  live_ = live;
  wait_for_broker(lock, [&] { return live || is_empty() || bytes_ + text.size() <= limit_bytes_; });
  bytes_ += text.size();
  text.shrink_to_fit();
  waiting_.push_back(std::move(text));
  if (waiting_.size() == 1) wake();
  if (live) drop_oldest_past_limit();
  report_drops(lock, kDropReportInterval);
}

void Outbox::drain() {
  Lock lock(mutex_);
  wait_for_broker(lock, [&] { return is_empty(); });
  if (may_wait_ && counts_.dropped > losses_in_errors_) give_up(describe_losses());
}

void Outbox::wait_for_broker(Lock& lock, const std::function<bool()>& enough) {
  const auto over = [&] { return enough() || failure_ || !may_wait_; };
  while (!over()) {
    const uint64_t sent = counts_.sent;
    if (changed_.wait_for(lock, patience_, [&] { return over() || counts_.sent != sent; }))
      continue;
    give_up(fmt::format("{} messages have not reached {} within drain-timeout: {}",
                        waiting_.size() + on_their_way_.size(), broker_,
                        outage_.value_or("it confirms nothing")));
  }
  if (failure_) give_up(*failure_);
}

void Outbox::give_up(const std::string& text) {
  losses_in_errors_ = counts_.dropped + waiting_.size() + on_their_way_.size();
  throw Error(text);
}

std::string Outbox::describe_losses() const {
  return fmt::format("{} of {} messages for {} were lost: {}", counts_.dropped,
                     counts_.dropped + counts_.sent, broker_, drop_cause_);
}

void Outbox::allow_waiting(bool allowed) {
  const Lock lock(mutex_);
  may_wait_ = allowed;
  changed_.notify_all();
}

void Outbox::close() {
  Lock lock(mutex_);
  const auto over = [&] { return is_empty() || outage_ || failure_; };
  const auto deadline = Clock::now() + std::max<Clock::duration>(patience_, kClosingPatience);
  for (bool progress = true; progress && !over();) {
    const uint64_t sent = counts_.sent;
    progress = changed_.wait_for(lock, kClosingPatience, [&] {
      return over() || counts_.sent != sent;
    }) && Clock::now() < deadline;
  }
  if (!is_empty()) drop_cause_ = outage_.value_or("the element stopped before they were confirmed");
  counts_.dropped += waiting_.size() + on_their_way_.size();
  waiting_.clear();
  closed_ = true;
  changed_.notify_all();
  wake();
  if (counts_.dropped > losses_in_errors_) {
    report(lock, GST_MESSAGE_ERROR, failure_.value_or(describe_losses()));
  } else {
    lock.unlock();
  }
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
  drop_rejected(letter.mapped(), cause);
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
  drop_rejected(
      waiting_.front(),
      fmt::format(
          "the connection ended {} times at it ({}), so it may be too large or its topic forbidden",
          kMostAttempts, outage_.value_or("with no cause")));
  waiting_.pop_front();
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
  if (std::exchange(outage_, cause) || failure_) return;
  changed_.notify_all();
  report(
      lock, GST_MESSAGE_WARNING,
      fmt::format("No connection to {}: {}. Trying again, and keeping up to {} bytes of messages.",
                  broker_, cause, limit_bytes_));
}

void Outbox::refused(const std::string& cause, std::string_view remedy) {
  {
    const Lock lock(mutex_);
    if (!was_connected_) {
      failure_ = fmt::format("Refused by {}: {}. {}", broker_, cause, remedy);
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

void Outbox::drop_rejected(const std::string& text, const std::string& cause) {
  drop(text, cause);
  if (!failure_ && (!live_ || counts_.sent == 0)) {
    failure_ =
        fmt::format("A message of {} bytes was rejected by {}: {}", text.size(), broker_, cause);
  }
  changed_.notify_all();
}

// The newest stays, even if it alone is past the limit.
void Outbox::drop_oldest_past_limit() {
  while (bytes_ > limit_bytes_ && waiting_.size() > 1) {
    drop(waiting_.front(), fmt::format("more than buffer-limit, {} bytes, was waiting{}",
                                       limit_bytes_, outage_ ? " (" + *outage_ + ")" : ""));
    waiting_.pop_front();
  }
}

void Outbox::report_drops(Lock& lock, Clock::duration least_interval) {
  if (counts_.dropped == reported_drops_ || failure_ ||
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
