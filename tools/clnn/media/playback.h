#pragma once

#include <gst/video/video.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "gst/support/as_text.h"
#include "gst/support/ref.h"
#include "tools/clnn/commands.h"

namespace clnn::tool {

// The model or the device is at fault, so that other files would fail too.
class DetectorError : public Error {
 public:
  using Error::Error;
};

// Registers the tool's own elements, so that it works wherever GStreamer looks for plugins.
void start_gstreamer();

using gst::set;

// A buffer or an event as it passes a pad.
struct Passing {
  GstPad* pad;
  GstPadProbeInfo* probe;

  GstBuffer* buffer() const { return GST_PAD_PROBE_INFO_BUFFER(probe); }
  GstBuffer* writable() const;
  GstVideoInfo info() const;
  GstClockTime running_time() const;
  // Null but for a caps event.
  GstCaps* new_caps() const;
};

// A pipeline that plays one file once, through the elements that are appended to it. The model
// stays loaded for as long as this lives. All its functions throw Error.
class Playback {
 public:
  struct Outcome {
    uint64_t frames = 0;
    bool is_whole = false;  // Neither the limit, an interrupt nor damage ended it.
    std::string damage;     // Why the rest of the file cannot be read.
  };

  // A `frame_limit` of 0 takes all.
  explicit Playback(std::filesystem::path file, uint64_t frame_limit = 0);
  ~Playback();

  GstElement* add(const char* factory);
  GstElement* append(const char* factory);
  GstElement* append_detector(const Options& options);

  // The handlers run on streaming threads. What one throws ends play().
  void probe(GstElement* element, const char* pad, GstPadProbeType type,
             std::function<GstPadProbeReturn(const Passing&)> handler);
  // For each frame that leaves the last element so far.
  void on_frame(std::function<void(const Passing&)> handler);
  // Those frames are the ones that count as done.
  void count_frames_here();
  // The queue then never blocks its input, so a muxer that waits for one stream stops no other.
  void remove_limits(GstElement* queue);
  void drop_tags_after(GstElement* element);
  // For each audio stream, before any frame flows: its caps, and a queue without limits.
  void on_sound(std::function<void(GstCaps*, GstElement*)> handler);
  // Ends play() with this cause.
  void post_error(const std::string& cause);

  // Blocks until the files are written, and shows a progress bar with this title.
  Outcome play(const std::string& title);

 private:
  template <typename Action>
  void attempt(Action action);
  GstPadProbeReturn admit(const Passing& frame);
  void take_sound(GstPad* stream);
  void end_streams();
  std::optional<double> fraction_done() const;
  std::string take_error(GstMessage* message) const;

  const std::filesystem::path file_;
  const uint64_t frame_limit_;
  gst::Ref<GstElement> pipeline_;
  GstElement* last_ = nullptr;
  GstElement* source_ = nullptr;
  GstElement* gate_ = nullptr;
  GstElement* detector_ = nullptr;
  std::function<void(GstCaps*, GstElement*)> sound_handler_;

  std::atomic<uint64_t> admitted_ = 0;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<GstClockTime> position_ = GST_CLOCK_TIME_NONE;
  std::atomic<GstClockTime> limit_time_ = GST_CLOCK_TIME_NONE;

  std::mutex mutex_;
  std::vector<GstElement*> sound_queues_;
};

}  // namespace clnn::tool
