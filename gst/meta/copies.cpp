#include "gst/meta/copies.h"

#include "gst/meta/analytics.h"
#include "gst/support/base_transform.h"

namespace clnn::gst {

Ref<GstBuffer> make_writable(Ref<GstBuffer> buffer) {
  if (gst_buffer_is_writable(buffer.get())) return buffer;
  auto copy = adopt(gst_buffer_copy(buffer.get()));
  mend_analytics(buffer.get(), copy.get());
  return copy;
}

void keep_results_in_copies(GstBaseTransformClass* methods) {
  methods->prepare_output_buffer = [](GstBaseTransform* base, GstBuffer* from, GstBuffer** to) {
    const GstFlowReturn flow = base_methods().prepare_output_buffer(base, from, to);
    if (flow == GST_FLOW_OK && *to != from) mend_analytics(from, *to);
    return flow;
  };
}

}  // namespace clnn::gst
