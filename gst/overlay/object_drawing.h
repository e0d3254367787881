#pragma once

#include <span>

#include "gst/meta/objects.h"
#include "gst/overlay/canvas.h"
#include "gst/overlay/text_masks.h"

// What objects look like on a picture.

namespace clnn::gst {

// The same for every object of a track or, without tracks, of a class.
Color object_color(const Object& object);

void draw_boxes(Canvas& canvas, std::span<const Object> objects, int line_width);

// A tab with the label, track id and confidence on each box, where it hides the least of others.
void draw_captions(Canvas& canvas, Size picture, std::span<const Object> objects, TextMasks& text);

}  // namespace clnn::gst
