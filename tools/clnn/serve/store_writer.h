#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "gst/store/event_store.h"

namespace clnn::tool {

// Writes events and counts on a thread of its own, so that no camera waits for the disk. While
// writing fails, they wait in memory. It also deletes what is too old. Any thread may call it.
class StoreWriter {
 public:
  struct Status {
    std::string problem;
    uint64_t written_events = 0;
    uint64_t waiting_events = 0;
    uint64_t lost_events = 0;
  };

  StoreWriter(const std::filesystem::path& data, std::filesystem::path recordings,
              double keep_days);

  void add(gst::Changes changes);
  void set_keep_days(double days);
  // Blocks until all that was added is written, or an attempt has failed. False then.
  bool flush();
  Status status() const;

 private:
  void run(const std::stop_token& token);
  void write_waiting(std::unique_lock<std::mutex>& lock);
  void delete_old(double keep_days);

  gst::Database database_;
  const std::filesystem::path recordings_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  gst::Changes waiting_;
  bool is_writing_ = false;
  uint64_t failures_ = 0;
  double keep_days_;
  std::chrono::steady_clock::time_point next_cleaning_;
  Status status_;
  std::jthread thread_;
};

}  // namespace clnn::tool
