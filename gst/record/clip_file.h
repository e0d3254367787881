#pragma once

#include <queue>

#include "clnn/results.hpp"
#include "gst/record/record_folder.h"
#include "gst/record/side_pipeline.h"
#include "gst/video/packet_tap.h"

namespace clnn::gst {

// One clip: fragmented MP4 for H.264 and H.265, and Matroska for the rest. From the moment that it
// has its name it is playable, wherever a kill ends it. Failures throw Error.
class ClipFile {
 public:
  struct Stream {
    Size picture;
    Orientation orientation;
    size_t reorder_depth = 0;  // How many packets may come before one that is shown earlier.
  };

  // `first` is a keyframe, which add() must get too.
  ClipFile(std::shared_ptr<RecordFolder> folder, const Packet& first, const Stream& stream);

  const std::string& name() const { return name_; }
  void add(const Packet& packet);
  void finish();

 private:
  void mux(Ref<GstBuffer> frame, GstCaps* caps);
  void store(GstBuffer* bytes);

  bool is_mp4_;
  std::string name_;
  Stream stream_;
  GstClockTime first_pts_;
  // Cameras send no decoding times. Those are the presentation times in order, a little delayed.
  std::priority_queue<GstClockTime, std::vector<GstClockTime>, std::greater<>> unused_times_;
  std::optional<GstClockTime> last_dts_;
  bool is_priming_ = false;

  RecordFolder::File file_;
  std::string unwritten_;  // The start of a fragment.
  std::optional<SidePipeline> muxer_;
  std::optional<SidePipeline> parser_;
};

}  // namespace clnn::gst
