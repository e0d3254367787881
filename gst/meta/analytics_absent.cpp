// For a build without GstAnalytics, where no buffer can have its metadata.

#include "gst/meta/analytics.h"

namespace clnn::gst {

size_t analytics_length(GstBuffer*) { return 0; }
std::optional<Box> detection_box(GstBuffer*, unsigned) { return {}; }
std::vector<Entry> read_detections(GstBuffer*, size_t) { return {}; }
void read_relations(GstBuffer*, Record&) {}
void mend_analytics(GstBuffer*, GstBuffer*) {}
void attach_detections(GstBuffer*, std::span<Entry>) {}
void relate_to_parent(GstBuffer*, unsigned, unsigned) {}
void update_detection(GstBuffer*, Size, unsigned, const Object&, const Object&) {}
void update_frame_analytics(GstBuffer*, Size, const Findings&, const Findings&) {}

}  // namespace clnn::gst
