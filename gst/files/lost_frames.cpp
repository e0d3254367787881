#include "gst/files/lost_frames.h"

#include <string_view>

#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

// A second field or a hidden reference frame is a packet that gives no frame of its own.
constexpr int kMostPacketsWithoutFrame = 2;

// None outside the segment, where frames are not meant to be shown.
GstClockTime running_time(GstPad* pad, const GstBuffer* buffer) {
  const auto event = adopt(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  if (!segment || segment->format != GST_FORMAT_TIME) return GST_CLOCK_TIME_NONE;
  const GstClockTime time = GST_BUFFER_PTS_IS_VALID(buffer) ? buffer->pts : buffer->dts;
  return gst_segment_to_running_time(segment, GST_FORMAT_TIME, time);
}

bool carries_video(GstPad* pad) { return std::string_view(GST_PAD_NAME(pad)).starts_with("video"); }

}  // namespace

void LostFrames::follow_demuxed(GstPad* pad) {
  if (!carries_video(pad)) return;
  const std::lock_guard lock(mutex_);
  // Of several, any may be the one that is decoded.
  if (std::exchange(has_video_, true)) ignored_ = true;
  gst_pad_add_probe(
      pad, GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* at, GstPadProbeInfo* info, gpointer self) {
        static_cast<LostFrames*>(self)->note_demuxed(
            running_time(at, GST_PAD_PROBE_INFO_BUFFER(info)));
        return GST_PAD_PROBE_OK;
      },
      this, nullptr);
}

void LostFrames::follow_decoded(GstPad* pad) {
  gst_pad_add_probe(
      pad, GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* at, GstPadProbeInfo* info, gpointer data) {
        auto& self = *static_cast<LostFrames*>(data);
        const GstClockTime time = running_time(at, GST_PAD_PROBE_INFO_BUFFER(info));
        const std::lock_guard lock(self.mutex_);
        self.ignored_ |= !GST_CLOCK_TIME_IS_VALID(time);
        self.settle_until(time);
        return GST_PAD_PROBE_OK;
      },
      this, nullptr);
}

void LostFrames::ignore() {
  const std::lock_guard lock(mutex_);
  ignored_ = true;
}

void LostFrames::note_demuxed(GstClockTime time) {
  const std::lock_guard lock(mutex_);
  if (!ignored_ && GST_CLOCK_TIME_IS_VALID(time)) awaited_.insert(time);
}

// A recording may begin before its first key frame, so what precedes the first frame is no loss.
void LostFrames::settle_until(GstClockTime time) {
  if (last_decoded_ && *last_decoded_ < time && !first_loss_) {
    const auto first = awaited_.upper_bound(*last_decoded_);
    if (std::distance(first, awaited_.lower_bound(time)) > kMostPacketsWithoutFrame)
      first_loss_ = *first;
  }
  awaited_.erase(awaited_.begin(), awaited_.upper_bound(time));
  last_decoded_ = time;
}

std::optional<GstClockTime> LostFrames::first_loss() {
  const std::lock_guard lock(mutex_);
  settle_until(GST_CLOCK_TIME_NONE);
  return ignored_ ? std::nullopt : first_loss_;
}

}  // namespace clnn::gst
