#pragma once

#include <gst/base/gstbasetransform.h>

namespace clnn::gst {

// What an element's own methods chain up to.
inline const GstBaseTransformClass& base_methods() {
  return *GST_BASE_TRANSFORM_CLASS(g_type_class_peek(GST_TYPE_BASE_TRANSFORM));
}

}  // namespace clnn::gst
