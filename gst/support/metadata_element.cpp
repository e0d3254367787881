#include "gst/support/metadata_element.h"

#include "engine/base/error.h"
#include "gst/support/base_transform.h"

namespace clnn::gst {
namespace {

constexpr double kUsualFrameSeconds = 1.0 / 30;

double seconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / GST_SECOND; }

}  // namespace

void MetadataElement::install_methods(gpointer element_class) {
  InPlaceElement::install_methods(element_class);
  GST_BASE_TRANSFORM_CLASS(element_class)->stop = [](GstBaseTransform* base) -> gboolean {
    auto& self = of<MetadataElement>(base);
    self.picture_ = {};
    self.last_.reset();
    return self.attempt([&] { self.stop(); });
  };
  GST_BASE_TRANSFORM_CLASS(element_class)->sink_event = [](GstBaseTransform* base,
                                                           GstEvent* event) -> gboolean {
    auto& self = of<MetadataElement>(base);
    const GstEventType type = GST_EVENT_TYPE(event);
    self.attempt([&] {
      if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) self.cut();
      self.observe(event);
    });
    return base_methods().sink_event(base, event);
  };
}

Ref<GstCaps> MetadataElement::any_video() {
  return adopt(gst_caps_from_string("video/x-raw(ANY)"));
}

void MetadataElement::set_caps(const GstCaps* caps) {
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  Size size;
  gst_structure_get_int(fields, "width", &size.width);
  gst_structure_get_int(fields, "height", &size.height);
  require(size.width > 0 && size.height > 0, "The video's caps lack a width or a height");
  int frames = 0;
  int period = 0;
  gst_structure_get_fraction(fields, "framerate", &frames, &period);
  frame_seconds_ = frames > 0 ? static_cast<double>(period) / frames : kUsualFrameSeconds;
  if (size != picture_) resize(std::exchange(picture_, size));
}

void MetadataElement::process(GstBuffer* buffer) {
  FrameTime time;
  if (segment().format == GST_FORMAT_TIME) {
    const GstClockTime stream_time =
        gst_segment_to_stream_time(&segment(), GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    if (GST_CLOCK_TIME_IS_VALID(stream_time)) time.stream_ns = stream_time;
  }
  if (last_) {
    const bool in_order = last_->stream_ns && time.stream_ns > last_->stream_ns;
    time.steady_seconds =
        last_->steady_seconds +
        (in_order ? seconds(*time.stream_ns - *last_->stream_ns) : frame_seconds_);
  }
  last_ = time;
  process(buffer, time);
}

}  // namespace clnn::gst
