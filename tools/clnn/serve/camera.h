#pragma once

#include <deque>
#include <thread>

#include "tools/clnn/serve/camera_pipeline.h"

namespace clnn::tool {

// Plays one camera or file on a thread of its own, and starts it again when it fails. Any thread
// may call it, and only the destructor blocks.
class Camera {
 public:
  enum class State { starting, running, offline, failed, finished };

  struct Status {
    State state = State::starting;
    std::string problem;
    double frames_per_second = 0;
    uint64_t frames = 0;
    uint64_t starts = 0;
    Size picture;
    Orientation orientation;
    std::map<std::string, uint64_t> inside;  // By zone.
    // The detector's.
    std::string device;
    uint64_t skipped_frames = 0;
    double delay_seconds = 0;
  };

  // It starts once `predecessor`, which may be null, has finished its files.
  Camera(gst::CameraSetup setup, StoreWriter& store, std::filesystem::path data,
         std::unique_ptr<Camera> predecessor);
  ~Camera();

  void request_stop();
  bool has_stopped() const;
  // False, and nothing changes, if this setup needs a new start.
  bool adjust(const gst::CameraSetup& setup);
  Status status() const;
  // `take` gets the next frame that is due for viewers, on the streaming thread, and must not
  // block. It replaces any earlier one. A file that has ended gives its last frame at once.
  void want_frame(std::function<void(Shot)> take);

 private:
  using Clock = std::chrono::steady_clock;
  enum class End { stopped, stream_ended };

  void run();
  void play();
  End watch(const CameraPipeline& pipeline, Collector& collector);
  void handle(GstMessage* message, const CameraPipeline& pipeline);
  void measure(const CameraPipeline& pipeline);
  void see(const Shot& shot, const std::vector<gst::ZoneState>& zones);
  void report(State state, const std::string& problem);

  const std::string name_;
  const bool plays_once_;
  const bool loops_;
  StoreWriter& store_;
  const std::filesystem::path data_;
  std::unique_ptr<Camera> predecessor_;

  mutable std::mutex mutex_;
  std::condition_variable stopped_;
  gst::CameraSetup setup_;
  const CameraPipeline* pipeline_ = nullptr;
  bool is_stopping_ = false;
  bool has_stopped_ = false;
  Status status_;
  bool is_away_ = false;  // The source has said so.
  Clock::time_point last_frame_;
  Clock::time_point problem_since_;
  std::deque<std::pair<Clock::time_point, uint64_t>> frame_counts_;
  std::function<void(Shot)> viewer_;
  Clock::time_point next_view_;
  Shot last_of_file_;
  std::jthread thread_;
};

constexpr const char* name_of(Camera::State state) {
  return std::array{"starting", "running", "offline", "failed", "finished"}.at(
      static_cast<size_t>(state));
}

}  // namespace clnn::tool
