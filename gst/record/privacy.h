#pragma once

#include <gst/gst.h>

#include <string>
#include <vector>

#include "gst/support/ref.h"

namespace clnn::gst {

// What the elements around a recorder hide of its video. The camera's own stream shows all of that.
class PrivacyCheck {
 public:
  // Looks at the pipeline again.
  void survey(GstElement* recorder);

  // Whether an element upstream blurs, crops or paints over the frames. Throws Error if a cloverlay
  // of the same video blurs something that reaches the recorder clear.
  bool frames_hide_something() const;
  // What the overlays upstream blur.
  std::vector<std::string> hidden_labels() const;

 private:
  std::string_view recorder_;
  bool has_foreign_effect_ = false;
  std::vector<Ref<GstElement>> overlays_before_;
  std::vector<Ref<GstElement>> other_overlays_;
};

}  // namespace clnn::gst
