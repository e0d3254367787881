#include "gst/meta/copies.h"

#include "gst/meta/analytics.h"

namespace clnn::gst {

Ref<GstBuffer> make_writable(Ref<GstBuffer> buffer) {
  if (gst_buffer_is_writable(buffer.get())) return buffer;
  auto copy = adopt(gst_buffer_copy(buffer.get()));
  mend_analytics(buffer.get(), copy.get());
  return copy;
}

void keep_results_in_copies(GstBaseTransformClass* methods) {
  methods->prepare_output_buffer = [](GstBaseTransform* base, GstBuffer* from, GstBuffer** to) {
    const auto* inherited = GST_BASE_TRANSFORM_CLASS(g_type_class_peek(GST_TYPE_BASE_TRANSFORM));
    const GstFlowReturn flow = inherited->prepare_output_buffer(base, from, to);
    if (flow == GST_FLOW_OK && *to != from) mend_analytics(from, *to);
    return flow;
  };
}

}  // namespace clnn::gst
