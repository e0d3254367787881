#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "engine/base/error.h"
#include "gst/support/ref.h"
#include "tools/clnn/commands.h"

namespace clnn::tool {

struct VideoFiles {
  std::filesystem::path video;
  std::filesystem::path results;
  std::filesystem::path annotated;  // Empty for none.
};

// What a video has given so far.
struct Tally {
  uint64_t frames = 0;
  GstClockTime position = GST_CLOCK_TIME_NONE;  // Of the last frame, in the video.
  std::map<std::string, uint64_t> detections;   // By label.
  std::set<uint64_t> tracks;
};

// The model or the device is at fault, so that other videos would fail too.
class DetectorError : public Error {
 public:
  using Error::Error;
};

// One video's pipeline. The model stays loaded for as long as this lives.
class VideoRun {
 public:
  // Gets the fraction that is done, if that is known. Returns false to end the video there.
  using Progress = std::function<bool(const Tally&, std::optional<double>)>;

  VideoRun(const Options& options, const VideoFiles& files);
  ~VideoRun();

  // Blocks until the files are whole, and calls `progress` on this thread. Throws Error.
  Tally play(const Progress& progress);

 private:
  GstElement* add(const char* factory);
  GstElement* append(const char* factory);
  void append_decoder(const std::filesystem::path& video);
  void append_detector(const Options& options);
  void append_encoder(const std::filesystem::path& annotated);

  GstPadProbeReturn admit_frame(GstPad* input);
  GstPadProbeReturn count_frame(GstPad* output, GstBuffer* frame);
  bool has_video() const;
  Tally tally() const;
  std::optional<double> fraction_done(const Tally& tally) const;
  [[noreturn]] void fail_with(GstMessage* message) const;

  gst::Ref<GstElement> pipeline_;
  GstElement* last_ = nullptr;
  GstElement* decoder_ = nullptr;
  GstElement* detector_ = nullptr;
  const uint64_t frame_limit_;
  uint64_t admitted_ = 0;
  std::atomic<bool> ending_ = false;

  mutable std::mutex mutex_;
  Tally tally_;
  std::string unknown_format_;
};

}  // namespace clnn::tool
