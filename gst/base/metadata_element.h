#pragma once

#include "clnn/results.hpp"
#include "gst/base/in_place_element.h"
#include "gst/base/upstream.h"
#include "gst/support/frame_clock.h"

namespace clnn::gst {

// An element that works on a video's metadata alone. It never maps a frame, so frames may be in
// any format and any memory.
class MetadataElement : public InPlaceElement {
 public:
  static void install_methods(gpointer element_class);

 protected:
  MetadataElement(GstElement* element, Access access)
      : InPlaceElement(element, access), only_reads_(access == Access::read) {}
  static Ref<GstCaps> any_video();

  virtual void process(GstBuffer* buffer, const FrameTime& time) = 0;
  // picture() has changed.
  virtual void resize(Size /*before*/) {}
  // The next frame does not continue the last one: there was a seek, or another stream begins.
  virtual void cut() {}
  // Before any event is passed on. FLUSH_START comes on another thread than the frames.
  virtual void observe(GstEvent* /*event*/) {}

  Contribution contribution() const override { return {.delivers = only_reads_}; }

  Size picture() const { return picture_; }
  // For the frame in process().
  bool may_have_tracks() const { return upstream_.may_have_tracks(); }
  // Makes it an error if nothing upstream can give these. Call it in start() or process().
  void want_labels(std::vector<WantedLabels> wanted) { wanted_ = std::move(wanted); }

 private:
  void set_caps(const GstCaps* caps) final;
  void process(GstBuffer* buffer) final;

  bool only_reads_;
  Size picture_;
  FrameClock clock_;
  UpstreamCheck upstream_;
  std::vector<WantedLabels> wanted_;
};

}  // namespace clnn::gst
