#pragma once

#include <memory>
#include <vector>

#include "clnn/engine.hpp"
#include "clnn/frame.hpp"

namespace clnn::gst {

// Small pictures of frames, which the device makes by the way that it reads them for a model.
class Thumbnails {
 public:
  Thumbnails(std::shared_ptr<Engine> engine, Size size, ColorOrder colors);

  // One plane after the other, on the scale of 0 to 255. Blocks until the frame is ready.
  std::vector<float> of(const Frame& frame, const Rect& region);

 private:
  std::shared_ptr<Engine> engine_;
  Recipe recipe_;
  PictureTarget target_;
  Preprocessor preprocessor_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace clnn::gst
