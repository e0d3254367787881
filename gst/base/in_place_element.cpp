#include "gst/base/in_place_element.h"

#include "gst/meta/copies.h"

namespace clnn::gst {

InPlaceElement::InPlaceElement(GstElement* element, Access access) : Element(element) {
  gst_base_transform_set_in_place(GST_BASE_TRANSFORM(element), TRUE);
  gst_base_transform_set_passthrough(GST_BASE_TRANSFORM(element), access == Access::read);
}

void InPlaceElement::install_methods(gpointer element_class) {
  GstBaseTransformClass* methods = GST_BASE_TRANSFORM_CLASS(element_class);
  keep_results_in_copies(methods);
  methods->start = [](GstBaseTransform* base) -> gboolean {
    auto& self = of<InPlaceElement>(base);
    return self.attempt([&] { self.start(); });
  };
  methods->stop = [](GstBaseTransform* base) -> gboolean {
    auto& self = of<InPlaceElement>(base);
    return self.attempt([&] { self.stop(); });
  };
  methods->set_caps = [](GstBaseTransform* base, GstCaps* caps, GstCaps* /*same*/) -> gboolean {
    auto& self = of<InPlaceElement>(base);
    return self.attempt([&] { self.set_caps(caps); });
  };
  methods->transform_ip = [](GstBaseTransform* base, GstBuffer* buffer) {
    auto& self = of<InPlaceElement>(base);
    return self.attempt([&] { self.process(buffer); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
  };
}

}  // namespace clnn::gst
