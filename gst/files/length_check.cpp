#include "gst/files/length_check.h"

#include <algorithm>

#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

// In a file that is cut off all streams end together. One that takes longer is still playing.
constexpr std::chrono::seconds kTimeForOtherStreamsToEnd(3);

}  // namespace

void LengthCheck::follow(GstPad* pad) {
  const auto note = [](GstPad* stream, GstPadProbeInfo* info, gpointer data) {
    auto& self = *static_cast<LengthCheck*>(data);
    const std::lock_guard lock(self.mutex_);
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
      self.note_buffer(stream, GST_PAD_PROBE_INFO_BUFFER(info));
    } else if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_EOS) {
      --self.open_streams_;
    }
    self.changed_.notify_all();
    return GST_PAD_PROBE_OK;
  };
  const std::lock_guard lock(mutex_);
  ++open_streams_;
  constexpr auto kData =
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM);
  gst_pad_add_probe(pad, kData, note, this, nullptr);
}

void LengthCheck::note_buffer(GstPad* pad, const GstBuffer* buffer) {
  const auto event = adopt(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  if (!event || !GST_BUFFER_PTS_IS_VALID(buffer)) return;
  const GstSegment* segment = nullptr;
  gst_event_parse_segment(event.get(), &segment);
  if (segment->format != GST_FORMAT_TIME) return;
  // Of a stream that starts late, some files state the length and some the end.
  GstClockTime time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, buffer->pts);
  if (!GST_CLOCK_TIME_IS_VALID(time)) return;
  time = std::max(time, buffer->pts);
  if (GST_BUFFER_DURATION_IS_VALID(buffer)) time += buffer->duration;
  if (reached_ && time > *reached_) longest_step_ = std::max(longest_step_, time - *reached_);
  reached_ = std::max(reached_.value_or(0), time);
}

// The last frame may not say how long it stays.
bool LengthCheck::reaches(GstClockTime stated) const {
  const GstClockTime slack = longest_step_ + std::min<GstClockTime>(stated / 10, GST_SECOND);
  return !reached_ || *reached_ + slack >= stated;
}

std::optional<GstClockTime> LengthCheck::early_end(GstClockTime stated) {
  std::unique_lock lock(mutex_);
  const bool settled = changed_.wait_for(lock, kTimeForOtherStreamsToEnd,
                                         [&] { return reaches(stated) || open_streams_ <= 0; });
  return settled && !reaches(stated) ? reached_ : std::nullopt;
}

}  // namespace clnn::gst
