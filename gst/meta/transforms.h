#pragma once

#include "gst/meta/record.h"

// What becomes of a record when another element changes the picture.

namespace clnn::gst {

// Stores on `to` the record of `from`, as a meta transform of this type leaves it. False if the
// results cannot follow it.
bool follow_transform(Record record, GstBuffer* from, GstBuffer* to, GQuark type, gpointer data);

// Brings a record to the picture that the buffer now has: one that was cropped in place, or
// stretched by an element that copies metadata unchanged.
void fit_to_picture(Record& record, GstBuffer* buffer, Size picture);

}  // namespace clnn::gst
