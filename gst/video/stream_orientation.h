#pragma once

#include <gst/gst.h>

#include <array>
#include <optional>

#include "clnn/results.hpp"

namespace clnn::gst {

// How the frames that reach a pad must be turned to be upright. Use it from the streaming thread.
class StreamOrientation {
 public:
  // Takes every serialized event.
  void observe(GstEvent* event);
  // Looks upstream of `sink` once after each change.
  Orientation get(GstPad* sink);

 private:
  std::array<std::optional<Orientation>, 2> tagged_;  // By GstTagScope.
  std::optional<Orientation> settled_;
};

}  // namespace clnn::gst
