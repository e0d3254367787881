#pragma once

#include <gio/gio.h>
#include <gst/gst.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "gst/support/ref.h"

namespace clnn::gst {

// One attempt to play a camera. Its decoder runs in a bin outside the pipeline, whose errors and
// state changes reach nobody else. Caps, allocation and contexts are negotiated through `output`
// as if the decoder were in its place, so frames stay in the decoder's memory.
class CameraConnection {
 public:
  struct Options {
    std::string uri;
    unsigned latency_ms = 0;
    Ref<GTlsDatabase> certificate_check;
  };

  // They are called on the bin's threads.
  struct Handlers {
    std::function<GstFlowReturn(Ref<GstBuffer>)> frame;
    std::function<void(const std::string& cause)> ended;
    // Before and after each step of negotiation, in which the pipeline may build a model.
    std::function<void(bool begins)> negotiation;
  };

  // `owner` must be playing. Times continue its running time, and the stream that it has begun.
  CameraConnection(GstElement* owner, GstPad* output, Options options, Handlers handlers);
  CameraConnection(const CameraConnection&) = delete;
  CameraConnection& operator=(const CameraConnection&) = delete;
  // Blocks until the bin's threads have returned.
  ~CameraConnection();

  // The pad that the decoder is linked to. What goes upstream is sent from it.
  const Ref<GstPad>& input() const { return input_; }

 private:
  static CameraConnection& of(gpointer data) { return *static_cast<CameraConnection*>(data); }

  void make_input();
  void make_decoder();
  void configure_source(GstElement* source);
  void configure_rtsp(GstElement* source);
  Ref<GstBuffer> with_times(Ref<GstBuffer> frame);
  bool pass_query(GstQuery* query) const;
  bool pass_event(Ref<GstEvent> event);
  void handle(GstMessage* message);

  GstElement* owner_;
  GstPad* output_;
  Options options_;
  Handlers handlers_;
  GstClockTime started_at_ = 0;  // In the owner's running time.
  std::optional<GstClockTime> last_pts_;
  std::atomic<int> video_stream_ = -1;
  Ref<GstPad> input_;
  Ref<GstElement> bin_;
  Ref<GstBus> bus_;
};

}  // namespace clnn::gst
