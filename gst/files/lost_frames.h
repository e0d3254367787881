#pragma once

#include <gst/gst.h>

#include <mutex>
#include <optional>
#include <set>

namespace clnn::gst {

// Notices frames that leave the demuxer and never the decoder, which drops damaged ones in silence.
// Any thread may call it, and it must outlive the pads' flow.
class LostFrames {
 public:
  // Takes each of a demuxer's pads.
  void follow_demuxed(GstPad* pad);
  void follow_decoded(GstPad* pad);
  // For when the decoder may drop frames with good reason.
  void ignore();

  // The running time of the first loss. Call it when the video has ended.
  std::optional<GstClockTime> first_loss();

 private:
  void note_demuxed(GstClockTime time);
  void settle_until(GstClockTime time);

  std::mutex mutex_;
  bool has_video_ = false;
  std::set<GstClockTime> awaited_;
  std::optional<GstClockTime> last_decoded_;
  std::optional<GstClockTime> first_loss_;
  bool ignored_ = false;
};

}  // namespace clnn::gst
