#include "tools/clnn/serve/store_writer.h"

#include <fmt/core.h>
#include <glib.h>

#include "gst/record/record_folder.h"
#include "gst/store/moment_store.h"

namespace clnn::tool {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kMostWaitingEvents = 100'000;
// Between transactions, each of which waits for the disk.
constexpr auto kPause = 100ms;
constexpr auto kPauseAfterFailure = 1s;
constexpr auto kCleaningInterval = 10min;

}  // namespace

StoreWriter::StoreWriter(const std::filesystem::path& data, std::filesystem::path recordings,
                         double keep_days)
    : database_(data),
      recordings_(std::move(recordings)),
      keep_days_(keep_days),
      thread_([this](const std::stop_token& token) { run(token); }) {}

void StoreWriter::add(gst::Changes changes) {
  const std::lock_guard lock(mutex_);
  if (waiting_.events.size() >= kMostWaitingEvents)
    status_.lost_events += std::exchange(changes.events, {}).size();
  waiting_.add(std::move(changes));
  changed_.notify_all();
}

void StoreWriter::set_keep_days(double days) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(keep_days_, days) != days) next_cleaning_ = {};
  changed_.notify_all();
}

bool StoreWriter::flush() {
  std::unique_lock lock(mutex_);
  const uint64_t failures = failures_;
  changed_.wait(lock, [&] { return failures_ != failures || (waiting_.empty() && !is_writing_); });
  return failures_ == failures;
}

StoreWriter::Status StoreWriter::status() const {
  const std::lock_guard lock(mutex_);
  Status status = status_;
  status.waiting_events = waiting_.events.size();
  return status;
}

void StoreWriter::write_waiting(std::unique_lock<std::mutex>& lock) {
  gst::Changes changes = std::exchange(waiting_, {});
  is_writing_ = true;
  lock.unlock();
  std::string problem;
  try {
    gst::write(database_, changes);
  } catch (const std::exception& error) {
    problem =
        fmt::format("Events and counts wait in memory, as they cannot be stored. {}", error.what());
  }
  lock.lock();
  is_writing_ = false;
  if (problem.empty()) {
    status_.written_events += changes.events.size();
  } else {
    ++failures_;
    changes.add(std::move(waiting_));
    waiting_ = std::move(changes);
  }
  if (problem.empty() != status_.problem.empty())
    fmt::print(stderr, "clnn: {}\n",
               problem.empty() ? "Events and counts are stored again" : problem);
  status_.problem = problem;
  changed_.notify_all();
}

// The files go first, as that makes room on a full disk.
void StoreWriter::delete_old(double keep_days) try {
  const int64_t oldest =
      g_get_real_time() - static_cast<int64_t>(keep_days * 24 * 60 * gst::kMinute);
  gst::RecordFolder::delete_before(recordings_, oldest);
  gst::delete_events_before(database_, oldest);
  gst::delete_moments_before(database_, oldest);
} catch (const std::exception& error) {
  fmt::print(stderr, "clnn: old events cannot be deleted: {}\n", error.what());
}

void StoreWriter::run(const std::stop_token& token) {
  std::unique_lock lock(mutex_);
  while (!token.stop_requested()) {
    if (Clock::now() >= next_cleaning_) {
      next_cleaning_ = Clock::now() + kCleaningInterval;
      const double keep_days = keep_days_;
      lock.unlock();
      delete_old(keep_days);
      lock.lock();
    }
    changed_.wait_for(lock, token, kCleaningInterval,
                      [&] { return !waiting_.empty() || Clock::now() >= next_cleaning_; });
    if (waiting_.empty()) continue;
    write_waiting(lock);
    changed_.wait_for(lock, token, status_.problem.empty() ? kPause : kPauseAfterFailure,
                      [] { return false; });
  }
}

}  // namespace clnn::tool
