#pragma once

#include <gst/gst.h>

#include <functional>

#include "gst/site/site.h"
#include "gst/video/stream_orientation.h"
#include "tools/clnn/serve/collector.h"
#include "tools/clnn/serve/live_picture.h"

namespace clnn::tool {

// Makes the stage's element, with its settings.
gst::Ref<GstElement> make_element(const gst::Stage& stage);

// One run of a camera's elements. Its calls throw Error.
class CameraPipeline {
 public:
  // It is called on the streaming thread, for each frame.
  using Observer = std::function<void(const Shot& shot, const std::vector<gst::ZoneState>& zones)>;

  CameraPipeline(const gst::CameraSetup& setup, Collector& collector, Observer observer);
  CameraPipeline(const CameraPipeline&) = delete;
  CameraPipeline& operator=(const CameraPipeline&) = delete;
  // Blocks until its files are finished.
  ~CameraPipeline();

  GstElement* get() const { return pipeline_.get(); }
  GstBus* bus() const { return bus_.get(); }
  // That of the setup's stage of this number.
  GstElement* element(size_t number) const { return elements_.at(number).get(); }

 private:
  void observe(GstPad* pad, GstPadProbeInfo* probe);

  Collector& collector_;
  const Observer observer_;
  gst::Ref<GstElement> pipeline_;
  gst::Ref<GstBus> bus_;
  std::vector<gst::Ref<GstElement>> elements_;

  // The streaming thread's.
  Shot shot_;
  GstSegment segment_{};
  gst::FrameClock clock_;
  gst::StreamOrientation orientation_;
};

}  // namespace clnn::tool
