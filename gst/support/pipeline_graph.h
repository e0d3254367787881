#pragma once

#include <gst/gst.h>

#include <string_view>
#include <vector>

#include "gst/support/ref.h"

// Ways through a pipeline, from any thread.

namespace clnn::gst {

// Empty for an element that no factory made.
std::string_view factory_name(GstElement* element);

// The sink pads whose frames may leave by this source pad. Bins are looked into.
std::vector<Ref<GstPad>> inputs_of(GstPad* source_pad);

// The pipeline that the element is in, or else its outermost bin, or itself.
Ref<GstObject> outermost(GstElement* element);

// Whether the whole pipeline that this element is in is on its way to READY or NULL.
bool is_pipeline_stopping(GstElement* element);

// Every element of the pipeline that this one is in, at any depth.
std::vector<Ref<GstElement>> elements_around(GstElement* element);

}  // namespace clnn::gst
