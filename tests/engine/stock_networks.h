#pragma once

#include "clnn/graph.hpp"

// Published architectures at their real sizes. They are for planning only: their filters are zeros.

namespace clnn::test {

Topology resnet50();
// YOLOv8n has a width of 16, and YOLOv8s of 32. It ends at the head's last convolutions.
Topology yolov8(int64_t width);
Topology yolox_nano();
// With two of its twelve equal blocks.
Topology vit_b16();

}  // namespace clnn::test
