#pragma once

#include "gst/record/clip_file.h"

namespace clnn::gst {

// Keeps the last seconds of a compressed stream, and writes the stretches that are asked for.
// Those that overlap share a clip. Times are seconds on the stream's steady clock.
class ClipRecorder {
 public:
  struct Limits {
    double kept_seconds = 0;
    double clip_seconds = 0;
    uint64_t kept_bytes = 0;
    uint64_t clip_bytes = 0;
  };

  struct Clip {
    std::string name;
    double start = 0;
  };

  ClipRecorder(std::shared_ptr<RecordFolder> folder, const Limits& limits)
      : folder_(std::move(folder)), limits_(limits) {}

  void describe(Size picture, Orientation orientation);
  // In decoding order.
  void add(Packet packet, double seconds);
  // Records from the keyframe before `from` until `to`. Returns the clip that holds `moment`, or
  // nothing while there has been no keyframe.
  std::optional<Clip> record(double from, double moment, double to);
  // The next packet does not continue the last one. What was asked for goes on in a new clip.
  void interrupt();

 private:
  struct Kept {
    Packet packet;
    double seconds;
  };

  void open(double from);
  void write(const Kept& kept);
  void close();
  void trim();

  std::shared_ptr<RecordFolder> folder_;
  Limits limits_;
  ClipFile::Stream stream_;
  std::deque<Kept> kept_;  // From a keyframe.
  uint64_t kept_bytes_ = 0;
  std::optional<double> until_;
  std::unique_ptr<ClipFile> file_;
  uint64_t file_bytes_ = 0;
  std::optional<Clip> clip_;     // The open one,
  std::optional<Clip> earlier_;  // and the one that it continues.
};

}  // namespace clnn::gst
