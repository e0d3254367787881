#pragma once

#include <glib-object.h>

namespace clnn::gst {

// GstClnnAttacher, through which the Python package adds to and changes a frame's results. Its
// action signal `attach` takes a buffer, the JSON of python/clnn/attaching.py, and the GBytes that
// hold its arrays. It returns a new buffer, or else null after the signal `refused` has told the
// cause.
GType attacher_type();

}  // namespace clnn::gst
