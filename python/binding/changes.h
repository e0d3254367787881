#pragma once

#include <gst/gst.h>

#include "python/binding/conversions.h"

namespace clnn::python {

// Stores on a writable buffer what a Python function has changed, as clnn/attaching.py lists it.
void apply_changes(GstBuffer* buffer, Size picture, const py::dict& changes);

}  // namespace clnn::python
