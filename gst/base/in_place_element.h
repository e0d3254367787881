#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/support/element.h"

namespace clnn::gst {

// An element that handles each buffer on the streaming thread and passes it on with its caps.
// The virtual methods may throw.
class InPlaceElement : public Element {
 public:
  static GType base_type() { return GST_TYPE_BASE_TRANSFORM; }
  static void install_methods(gpointer element_class);

 protected:
  enum class Access { read, write };
  InPlaceElement(GstElement* element, Access access);

  virtual void start() {}
  virtual void stop() {}
  virtual void set_caps(const GstCaps* caps) = 0;
  virtual void process(GstBuffer* buffer) = 0;

  const GstSegment& segment() const { return GST_BASE_TRANSFORM(element())->segment; }
};

}  // namespace clnn::gst
