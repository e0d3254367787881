#pragma once

#include <gst/gst.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "gst/support/ref.h"

namespace clnn::gst {

// A chain of elements that our own code feeds, apart from the user's pipeline. A failure, also an
// exception of `output`, is thrown as an Error by the next call.
class SidePipeline {
 public:
  // `output` is called within push() and finish(), or on the thread of a muxer.
  using Output = std::function<void(Ref<GstBuffer>, GstCaps*)>;

  SidePipeline(const std::string& description, GstCaps* input, Output output);
  SidePipeline(const SidePipeline&) = delete;
  SidePipeline& operator=(const SidePipeline&) = delete;
  ~SidePipeline();

  void push(Ref<GstBuffer> buffer);
  void push(Ref<GstEvent> event);
  // Blocks until all has come out.
  void finish();

 private:
  static SidePipeline& of(GstPad* pad) { return *static_cast<SidePipeline*>(pad->element_private); }
  void make_pads();
  GstFlowReturn receive(Ref<GstBuffer> buffer);
  void end(std::optional<std::string> failure);
  void throw_failure();

  Output output_;
  Ref<GstElement> bin_;
  Ref<GstPad> source_;
  Ref<GstPad> sink_;

  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::optional<std::string> failure_;
};

}  // namespace clnn::gst
