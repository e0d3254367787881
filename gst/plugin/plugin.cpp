#include "gst/elements/elements.h"

#define PACKAGE "gst-clnn"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, clnn, "ONNX networks on any OpenCL device",
                  clnn::gst::register_elements, CLNN_VERSION, "Apache 2.0", PACKAGE,
                  "Unknown package origin")
