#pragma once

#include <gst/gst.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gst/meta/record.h"

// A frame with no results looks like an empty scene, and a misspelt label like an object that never
// comes. Only the pipeline upstream tells these apart.

namespace clnn::gst {

// Labels that a user has asked for.
struct WantedLabels {
  std::string setting;  // Where, such as "blur-labels".
  std::vector<std::string> labels;
  bool operator==(const WantedLabels&) const = default;
};

// For the streaming thread of an element that reads results.
class UpstreamCheck {
 public:
  // Throws Error if a model's results were lost on the way to this pad, or if nothing upstream can
  // give a wanted label. An entry of `wanted` with no labels asks for objects of any kind.
  void check(GstPad* sink, GstBuffer* buffer, const std::vector<WantedLabels>& wanted = {});
  // After check(): false if nothing upstream can give an object an id.
  bool may_have_tracks() const { return may_have_tracks_; }
  // Call it with every event, as new caps or a new stream may come from other elements.
  void observe(GstEvent* event);

 private:
  struct Passed {
    std::vector<Stamp> stamps;
    std::vector<WantedLabels> wanted;
  };

  std::optional<Passed> passed_;  // The pipeline is looked at again only when these change.
  std::set<const GstElement*> heard_from_;
  bool may_have_tracks_ = true;
};

}  // namespace clnn::gst
