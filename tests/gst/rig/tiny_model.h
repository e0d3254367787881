#pragma once

#include <string>

#include "tests/gst/rig/files.h"
#include "tests/support/tiny_detectors.h"

namespace clnn::gst::test {

// The path of a detector for 128 x 128 inputs that finds cells of pure red, green or blue.
inline const std::string& tiny_model() {
  static const ScratchFolder folder;
  static const std::string path = [] {
    clnn::test::tiny_detector(clnn::test::DetectorLayout::yolov8).save(folder / "tiny.onnx");
    return folder / "tiny.onnx";
  }();
  return path;
}

}  // namespace clnn::gst::test
