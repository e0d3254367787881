#pragma once

#include <string>
#include <vector>

#include "tests/gst/rig/harness.h"

namespace clnn::gst::test {

// The properties of cldetect with which the reference for the PETS09 clip was made.
constexpr const char* kPetsSettings = "threshold=0.3 iou-threshold=0.45";

// Expects every frame of that clip once and in order, and 95% of the reference's detections with a
// score of 0.5 or more, with the same label and an IoU of 0.9 or more.
void expect_pets_reference(const std::vector<Pipeline::Output>& frames,
                           const std::string& reference_path);

}  // namespace clnn::gst::test
