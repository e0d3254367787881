#pragma once

#include <fstream>
#include <string>

#include "engine/models/side_file.h"
#include "tests/gst/rig/files.h"
#include "tests/support/onnx_builder.h"

namespace clnn::gst::test {

// Writes a model for 16 x 16 inputs whose three classes are red, green and blue: of the whole
// picture, or of each pixel. Its output is called `output`.
inline std::string save_color_model(const std::string& path, bool each_pixel = false) {
  clnn::test::OnnxBuilder model;
  std::string colors = model.input("picture", {1, 3, 16, 16});
  if (!each_pixel) colors = model.node("GlobalAveragePool", {colors});
  model.node("Conv", {colors, model.reals({3, 3, 1, 1}, {1, 0, 0, 0, 1, 0, 0, 0, 1})});
  model.model().nodes.back().outputs = {"output"};
  model.output("output");
  model.model().metadata = {{"names", "['red', 'green', 'blue']"}};
  model.save(path);
  std::ofstream(side_file_path(path))
      << (each_pixel ? R"({"preset": "semantic"})" : R"({"preset": "classifier"})");
  return path;
}

}  // namespace clnn::gst::test
