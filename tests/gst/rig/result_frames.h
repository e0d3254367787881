#pragma once

#include "gst/meta/frame_results.h"
#include "tests/gst/rig/harness.h"

// Frames that have metadata and no pixels, so an element that mapped one would fail.

namespace clnn::gst::test {

constexpr Size kResultPicture{1000, 500};
constexpr const char* kResultCaps =
    "video/x-raw(memory:VAMemory),format=NV12,width=1000,height=500,framerate=10/1";
constexpr GstClockTime kResultFrameTime = GST_SECOND / 10;

inline Ref<GstBuffer> bare_frame(GstClockTime pts) {
  auto buffer = adopt(gst_buffer_new());
  GST_BUFFER_PTS(buffer.get()) = pts;
  return buffer;
}

inline Ref<GstBuffer> result_frame(GstClockTime pts, const std::vector<Object>& objects = {},
                                   const FrameResults& results = {}) {
  auto buffer = bare_frame(pts);
  if (!results.skipped) attach_objects(buffer.get(), kResultPicture, objects);
  write_frame_results(buffer.get(), kResultPicture, results);
  return buffer;
}

inline void flush(Harness& harness) {
  harness.push(gst_event_new_flush_start());
  harness.push(gst_event_new_flush_stop(TRUE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  harness.push(gst_event_new_segment(&segment));
}

// Pushes frames through an element, a tenth of a second apart.
class ResultStream : public Harness {
 public:
  explicit ResultStream(const std::string& description) : Harness(description) {
    set_caps(kResultCaps);
  }

  // Returns the objects that come out.
  std::vector<Object> pass(const std::vector<Object>& objects, const FrameResults& results = {}) {
    push(result_frame(pts, objects, results));
    if (GST_CLOCK_TIME_IS_VALID(pts)) pts += kResultFrameTime;
    last = pull();
    return read_objects(last.get(), kResultPicture);
  }

  GstClockTime pts = 0;
  Ref<GstBuffer> last;
};

}  // namespace clnn::gst::test
