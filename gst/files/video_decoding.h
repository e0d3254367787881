#pragma once

#include <gst/gst.h>

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "gst/files/demuxer_repairs.h"
#include "gst/files/length_check.h"
#include "gst/files/lost_frames.h"

namespace clnn::gst {

// The elements that read a video file and decode its first video stream. Destroy it only when they
// have stopped.
class VideoDecoding {
 public:
  // Any thread may call these.
  struct Handlers {
    std::function<void(GstPad*)> sound;  // A stream, not decoded. May be empty.
    std::function<void(const std::string&)> failed;
  };

  // Adds the elements to the bin. The frames will leave through `output`.
  VideoDecoding(GstBin* bin, GstGhostPad* output, const std::filesystem::path& file,
                Handlers handlers);

  // Takes what the application or the elements downstream send to the source.
  void observe(GstEvent* event);
  // Takes an error of one of the elements. False if it should be posted as it is.
  bool take_error(GstMessage* message);

 private:
  void connect_signals();
  void repair(GstElement* element);
  bool should_decode(const GstCaps* caps);
  void take_stream(GstPad* pad);
  void note_undecodable(const GstCaps* caps);
  void fail_once(const std::string& cause);
  void fail_without_video();
  void fail_to_open(GstMessage* message);
  bool answer(GstQuery* query) const;
  void note_refusal();
  std::string describe_damage(GstPad* video);
  void check_end(GstPad* video);
  void watch_for_stall(const std::stop_token& stop);

  GstPad* output_;
  GstElement* decoder_ = nullptr;
  Handlers handlers_;
  LengthCheck length_;
  LostFrames lost_frames_;
  GstClockTime avi_length_ = 0;
  MovieHeader movie_;
  std::atomic<bool> is_quicktime_ = false;
  std::atomic<bool> knows_format_ = false;
  std::atomic<bool> states_its_length_ = false;
  std::atomic<bool> has_read_ = false;
  std::atomic<bool> has_video_ = false;
  std::atomic<bool> gave_frame_ = false;
  std::atomic<bool> plays_a_part_ = false;
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string undecodable_;

  std::jthread watchdog_;
};

}  // namespace clnn::gst
