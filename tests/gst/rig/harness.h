#pragma once

#include <gst/check/gstharness.h>

#include <functional>
#include <string>
#include <vector>

#include "gst/meta/objects.h"
#include "gst/support/ref.h"

namespace clnn::gst::test {

// The texts of what came over a bus.
struct Messages {
  void add(GstMessage* message);

  std::vector<std::string> errors;
  std::vector<std::string> warnings;
  std::vector<std::string> infos;
  std::string failed;  // The name of the element that posted the first error.
  int latency_changes = 0;
};

// Waits for another thread. The limit only ends a test that would hang.
bool eventually(const std::function<bool()>& condition);

// A number from an element's `stats`.
uint64_t statistic(GstElement* element, const char* name);

// One element, or a chain of them, between two test pads, with a bus.
class Harness {
 public:
  // `description` is as for gst-launch-1.0. The element is PLAYING afterwards, if started().
  explicit Harness(const std::string& description, GstContext* context = nullptr);
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  ~Harness();

  bool started() const { return harness_ != nullptr; }
  GstHarness* get() const { return harness_; }
  GstElement* element() const { return element_.get(); }
  // All so far.
  const Messages& messages();

  // The first call also sends a segment.
  void set_caps(const std::string& caps);
  GstFlowReturn push(Ref<GstBuffer> buffer);
  bool push(GstEvent* event);
  // Blocks. Throws if nothing comes.
  Ref<GstBuffer> pull();
  // Blocks, and drops the events before it.
  Ref<GstEvent> pull(GstEventType type);

 private:
  Ref<GstElement> element_;
  Ref<GstBus> bus_ = adopt(gst_bus_new());
  GstHarness* harness_ = nullptr;
  Messages messages_;
  bool has_caps_ = false;
};

// A whole pipeline, whose sink is `fakesink name=sink`.
class Pipeline {
 public:
  struct Output {
    GstClockTime pts = GST_CLOCK_TIME_NONE;
    Size size;
    std::vector<Object> objects;
    std::string colorimetry;
  };

  explicit Pipeline(const std::string& description);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  GstElement* get() const { return pipeline_.get(); }
  Ref<GstElement> element(const char* name) const;

  // Plays until the end of the stream or an error.
  void play();
  // Plays, then stops, and collects the last messages.
  void run();

  // Read these only while no frames flow.
  std::vector<Output> frames;
  Messages messages;

 private:
  Ref<GstElement> pipeline_;
};

}  // namespace clnn::gst::test
