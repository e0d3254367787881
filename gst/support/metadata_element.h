#pragma once

#include <optional>

#include "engine/vision/geometry.h"
#include "gst/support/in_place_element.h"

namespace clnn::gst {

// An element that works on a video's metadata alone. It never maps a frame, so frames may be in
// any format and any memory.
class MetadataElement : public InPlaceElement {
 public:
  static void install_methods(gpointer element_class);

 protected:
  struct FrameTime {
    // Advances with the stream time, but never steps back: where the timestamps do, or are
    // missing, it advances by one frame.
    double steady_seconds = 0;
    std::optional<uint64_t> stream_ns;
  };

  using InPlaceElement::InPlaceElement;
  static Ref<GstCaps> any_video();

  virtual void process(GstBuffer* buffer, const FrameTime& time) = 0;
  // picture() has changed.
  virtual void resize(Size /*before*/) {}
  // The next frame does not continue the last one: there was a seek, or another stream begins.
  virtual void cut() {}
  // Before any event is passed on. FLUSH_START comes on another thread than the frames.
  virtual void observe(GstEvent* /*event*/) {}

  Size picture() const { return picture_; }

 private:
  void set_caps(const GstCaps* caps) final;
  void process(GstBuffer* buffer) final;

  Size picture_;
  double frame_seconds_ = 0;
  std::optional<FrameTime> last_;
};

}  // namespace clnn::gst
