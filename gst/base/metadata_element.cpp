#include "gst/base/metadata_element.h"

#include "engine/base/error.h"
#include "gst/support/base_transform.h"

namespace clnn::gst {

void MetadataElement::install_methods(gpointer element_class) {
  InPlaceElement::install_methods(element_class);
  GST_BASE_TRANSFORM_CLASS(element_class)->stop = [](GstBaseTransform* base) -> gboolean {
    auto& self = of<MetadataElement>(base);
    self.picture_ = {};
    self.clock_ = {};
    self.upstream_ = {};
    return self.attempt([&] { self.stop(); });
  };
  GST_BASE_TRANSFORM_CLASS(element_class)->sink_event = [](GstBaseTransform* base,
                                                           GstEvent* event) -> gboolean {
    auto& self = of<MetadataElement>(base);
    const GstEventType type = GST_EVENT_TYPE(event);
    self.attempt([&] {
      if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) self.cut();
      self.upstream_.observe(event);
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
  clock_.set_caps(caps);
  if (size != picture_) resize(std::exchange(picture_, size));
}

void MetadataElement::process(GstBuffer* buffer) {
  upstream_.check(GST_BASE_TRANSFORM_SINK_PAD(element()), buffer, wanted_);
  process(buffer, clock_.advance(segment(), buffer));
}

}  // namespace clnn::gst
