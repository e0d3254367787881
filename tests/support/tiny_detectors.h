#pragma once

#include "tests/support/onnx_builder.h"

namespace clnn::test {

enum class DetectorLayout { yolox, yolov5, yolov8, end_to_end, detr };

// A real, if simple, detector for 128 x 128 inputs, in a family's output layout and for its recipe.
// It finds each 8 x 8 cell of the input that is mostly pure red (class 0), green (class 1) or blue
// (class 2), with that cell as the box and a score near 0.9. Black, grey and white are nothing.
// The end-to-end layout gives the best 20 cells at most.
OnnxBuilder tiny_detector(DetectorLayout layout, int classes = 80);

constexpr int kTinyDetectorSide = 128;
constexpr int kTinyDetectorCell = 8;

}  // namespace clnn::test
