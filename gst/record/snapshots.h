#pragma once

#include <gst/video/video.h>

#include <memory>
#include <string>

#include "gst/files/photo.h"
#include "gst/meta/results.h"

namespace clnn::gst {

// An object with its surroundings, or a whole frame.
struct Snapshot {
  std::string jpeg() const;

  PhotoFrame pixels;       // Empty if it is kept
  std::string compressed;  // as a JPEG, to save memory.
  Rect part;               // Of the frame.
  Box box;
  double stream_seconds = 0;
  float score = 0;
};

// How well a frame shows an object: large, confident, and not cut by the picture's edge.
float view_score(const Object& object, Size picture);

// Takes snapshots, within a budget of memory for all that are still held. For one thread.
class SnapshotCamera {
 public:
  struct View {
    GstBuffer* frame;
    const GstVideoInfo& info;
    Orientation orientation;
    double stream_seconds;
  };

  explicit SnapshotCamera(size_t budget_bytes = 0) : budget_bytes_(budget_bytes) {}

  // Null if the budget is spent.
  std::shared_ptr<const Snapshot> take(const View& view, const Box& box, float score) const;

 private:
  size_t budget_bytes_;
  std::shared_ptr<size_t> used_bytes_ = std::make_shared<size_t>();
};

}  // namespace clnn::gst
