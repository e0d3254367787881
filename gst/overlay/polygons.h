#pragma once

#include <span>

#include "gst/overlay/scene.h"

// Polygons, at a cost that follows their area and not their corners. One with a corner that is not
// finite is left out.

namespace clnn::gst {

void fill_polygon(Scene& scene, std::span<const Point> corners, Paint paint);
// The stroke is centred on the edges, and has round joins.
void outline_polygon(Scene& scene, std::span<const Point> corners, float stroke, Paint paint);

}  // namespace clnn::gst
