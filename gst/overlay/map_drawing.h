#pragma once

#include <span>
#include <vector>

#include "gst/overlay/scene.h"
#include "gst/overlay/style.h"

// What depth maps and mattes look like.

namespace clnn::gst {

// Depth runs from dark blue at a map's farthest point to pale yellow at its nearest. A matte is a
// tint that follows its alpha.
void draw_maps(Scene& scene, const Findings& findings, const Style& style, bool with_mattes);

// Those of the frame and of its objects, with alpha from 0 to 255.
std::vector<Mask> mattes_of(const Findings& frame, std::span<const Object> objects);

}  // namespace clnn::gst
