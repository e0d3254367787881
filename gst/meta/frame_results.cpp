#include "gst/meta/frame_results.h"

#include "gst/meta/analytics.h"
#include "gst/meta/gather.h"

namespace clnn::gst {

FrameResults read_frame_results(GstBuffer* buffer, Size picture) {
  // Mostly nothing has changed, and the objects need not be looked at.
  const Record* stored = stored_record(buffer);
  if (stored && stored->picture == picture &&
      stored->analytics_length == analytics_length(buffer)) {
    return stored->frame;
  }
  return gather(buffer, picture).record.frame;
}

void write_frame_results(GstBuffer* buffer, Size picture, const FrameResults& results) {
  Gathered gathered = gather(buffer, picture);
  update_frame_analytics(buffer, picture, gathered.record.frame.findings, results.findings);
  gathered.record.frame = results;
  commit(buffer, std::move(gathered));
}

}  // namespace clnn::gst
