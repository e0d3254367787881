#pragma once

#include <gst/gst.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clnn/vision_model.hpp"
#include "engine/stream/job.h"
#include "gst/meta/results.h"

// The parts of a frame that a model is run on, in the pixels of the picture that the caps describe.

namespace clnn::gst {

// One run of the model.
struct Crop {
  Rect rect;
  std::optional<RotatedBox> rotated;
  std::shared_ptr<const Job> job;
  Results results;  // Once the job is done.
};

struct Region {
  Rect rect;
  std::optional<Object> object;  // Nothing for the frame itself.
  std::vector<Crop> crops;       // None if the model is not to run on it.
};

struct RegionChoice {
  bool of_objects = false;
  std::vector<std::string> labels;  // Of the objects to take; empty for all.
  std::optional<Rect> roi;

  // The part of `shown` that the model may run on. It may be empty.
  Rect limit(const Rect& shown) const;
  // The frame, or its objects whose centres are within the limit. Each is clipped to `shown`, and
  // has itself as its one crop.
  std::vector<Region> regions(GstBuffer* buffer, Size picture, const Rect& shown) const;
};

// Two corners: `left,top,right,bottom`. Throws Error for anything else but empty text.
std::optional<Rect> parse_roi(const std::string& text);

// Lets `change` add to the findings of each region's object, or to the frame's.
void add_findings(GstBuffer* buffer, Size picture, std::vector<Region>& regions,
                  const std::function<void(Region& region, Findings& findings)>& change);

}  // namespace clnn::gst
