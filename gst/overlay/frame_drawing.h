#pragma once

#include <span>

#include "gst/overlay/captions.h"
#include "gst/overlay/style.h"

// What the results of a frame as a whole look like on it.

namespace clnn::gst {

// A colour for each class but the background.
void draw_segmentations(Scene& scene, const Findings& findings, const Style& style);
// The frame's labels, and a key to the classes that its masks show.
void caption_frame(Captions& captions, const Findings& findings, const Style& style);

// Zones are tinted. A tripwire has an arrow that points in direction 1.
void draw_zones(Scene& scene, std::span<const ZoneState> zones, const Style& style);
void caption_zones(Captions& captions, std::span<const ZoneState> zones);

}  // namespace clnn::gst
