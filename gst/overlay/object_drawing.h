#pragma once

#include <span>

#include "gst/meta/objects.h"
#include "gst/overlay/captions.h"
#include "gst/overlay/style.h"
#include "gst/overlay/trails.h"

// What objects look like on a picture.

namespace clnn::gst {

// The same for every object of a track or, without tracks, of a class.
Color object_color(const Object& object);

// Returns the objects to blur, and leaves those that may be shown: neither these nor what was found
// in them, such as a plate's text.
std::vector<Object> take_blurred(std::vector<Object>& objects, const Style& style);

// Masks, trails, boxes and keypoints.
void draw_objects(Scene& scene, std::span<const Object> objects, const Trails& trails,
                  const Style& style);

// The label, track id, confidence and attributes of each.
void caption_objects(Captions& captions, std::span<const Object> objects, const Style& style);

}  // namespace clnn::gst
