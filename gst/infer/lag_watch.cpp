#include "gst/infer/lag_watch.h"

#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

double seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace

void LagWatch::start_segment(GstEvent* segment) {
  gst_event_copy_segment(segment, &segment_);
  is_live_.reset();
  lag_ = {};
}

bool LagWatch::is_late(GstPad* sink, GstBuffer* buffer, std::chrono::nanoseconds held_up,
                       std::chrono::nanoseconds work_ahead, float limit_seconds) {
  if (!is_live_) {
    const auto query = adopt(gst_query_new_latency());
    gboolean live = FALSE;
    if (gst_pad_peer_query(sink, query.get()))
      gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
    is_live_ = live;
  }
  const LiveLag::Arrival frame{.now = seconds(std::chrono::steady_clock::now().time_since_epoch()),
                               .timestamp = clock_.advance(segment_, buffer).steady_seconds,
                               .held_up = seconds(held_up),
                               .work_ahead = seconds(work_ahead)};
  return *is_live_ && limit_seconds > 0 && lag_.must_skip(frame, limit_seconds);
}

}  // namespace clnn::gst
