#pragma once

#include <gst/gst.h>

#include <string>

namespace clnn::gst {

// Why an element that plays `uri` has posted this error, with nothing of the address but its
// scheme, host and port.
std::string failure_cause(GstMessage* error, const std::string& uri);

}  // namespace clnn::gst
