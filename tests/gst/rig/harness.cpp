#include "tests/gst/rig/harness.h"

#include <chrono>
#include <thread>

#include "engine/base/error.h"

namespace clnn::gst::test {
namespace {

Ref<GstElement> launch(const std::string& description, bool with_pads = false) {
  GError* error = nullptr;
  GstElement* element = with_pads
                            ? gst_parse_bin_from_description(description.c_str(), TRUE, &error)
                            : gst_parse_launch(description.c_str(), &error);
  const Owned<GError, g_error_free> owned(error);
  if (error) fail("Cannot make `{}`: {}", description, error->message);
  return adopt(GST_ELEMENT(gst_object_ref_sink(element)));
}

std::string text_of(GstMessage* message, void (*parse)(GstMessage*, GError**, gchar**)) {
  GError* error = nullptr;
  parse(message, &error, nullptr);
  return Owned<GError, g_error_free>(error)->message;
}

void drain(GstBus* bus, Messages& messages) {
  while (const auto message = adopt(gst_bus_pop(bus))) messages.add(message.get());
}

void record(GstElement* /*sink*/, GstBuffer* buffer, GstPad* pad, Pipeline* pipeline) {
  const auto caps = adopt(gst_pad_get_current_caps(pad));
  Size size;
  gst_structure_get(gst_caps_get_structure(caps.get(), 0), "width", G_TYPE_INT, &size.width,
                    "height", G_TYPE_INT, &size.height, nullptr);
  const char* colorimetry =
      gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "colorimetry");
  pipeline->frames.push_back(
      {GST_BUFFER_PTS(buffer), size, read_objects(buffer, size), colorimetry ? colorimetry : ""});
}

}  // namespace

void Messages::add(GstMessage* message) {
  switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_ERROR:
      if (errors.empty()) failed = GST_MESSAGE_SRC_NAME(message);
      errors.push_back(text_of(message, gst_message_parse_error));
      break;
    case GST_MESSAGE_WARNING:
      warnings.push_back(text_of(message, gst_message_parse_warning));
      break;
    case GST_MESSAGE_INFO: infos.push_back(text_of(message, gst_message_parse_info)); break;
    case GST_MESSAGE_LATENCY: ++latency_changes; break;
    default: break;
  }
}

bool eventually(const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

uint64_t statistic(GstElement* element, const char* name) {
  GstStructure* stats = nullptr;
  g_object_get(element, "stats", &stats, nullptr);
  guint64 value = 0;
  require(gst_structure_get_uint64(OwnedStructure(stats).get(), name, &value), "stats has no {}",
          name);
  return value;
}

Harness::Harness(const std::string& description, GstContext* context)
    : element_(launch(description, description.find(" ! ") != std::string::npos)) {
  gst_element_set_bus(element(), bus_.get());
  if (context) gst_element_set_context(element(), context);
  // GstHarness aborts if its element does not start.
  if (gst_element_set_state(element(), GST_STATE_PAUSED) != GST_STATE_CHANGE_FAILURE) {
    harness_ = gst_harness_new_with_element(element(), "sink", "src");
    gst_harness_set_live(harness_, FALSE);  // Or a slow machine would skip frames.
  }
}

Harness::~Harness() {
  if (harness_) gst_harness_teardown(harness_);
  gst_element_set_state(element(), GST_STATE_NULL);
  gst_bus_set_flushing(bus_.get(), TRUE);  // Messages hold the element, which holds the bus.
}

const Messages& Harness::messages() {
  drain(bus_.get(), messages_);
  return messages_;
}

void Harness::set_caps(const std::string& caps) {
  if (std::exchange(has_caps_, true)) {
    push(gst_event_new_caps(adopt(gst_caps_from_string(caps.c_str())).get()));
  } else {
    require(started(), "The element did not start: {}",
            messages().errors.empty() ? "" : messages().errors.front());
    gst_harness_set_src_caps_str(harness_, caps.c_str());
  }
}

GstFlowReturn Harness::push(Ref<GstBuffer> buffer) {
  return gst_harness_push(harness_, buffer.release());
}

bool Harness::push(GstEvent* event) { return gst_harness_push_event(harness_, event); }

Ref<GstBuffer> Harness::pull() {
  eventually(
      [this] { return gst_harness_buffers_in_queue(harness_) || !messages().errors.empty(); });
  auto buffer = adopt(gst_harness_try_pull(harness_));
  require(!!buffer, "No frame came. {}", messages_.errors.empty() ? "" : messages_.errors.front());
  return buffer;
}

Ref<GstEvent> Harness::pull(GstEventType type) {
  while (auto event = adopt(gst_harness_pull_event(harness_))) {
    if (GST_EVENT_TYPE(event.get()) == type) return event;
  }
  fail("No {} event came", gst_event_type_get_name(type));
}

Pipeline::Pipeline(const std::string& description) : pipeline_(launch(description)) {
  const auto sink = element("sink");
  g_object_set(sink.get(), "signal-handoffs", TRUE, nullptr);
  g_signal_connect(sink.get(), "handoff", G_CALLBACK(record), this);
}

Pipeline::~Pipeline() { gst_element_set_state(get(), GST_STATE_NULL); }

Ref<GstElement> Pipeline::element(const char* name) const {
  return adopt(gst_bin_get_by_name(GST_BIN(get()), name));
}

void Pipeline::play() {
  const auto bus = adopt(gst_element_get_bus(get()));
  gst_element_set_state(get(), GST_STATE_PLAYING);
  while (const auto message = adopt(gst_bus_timed_pop(bus.get(), 240 * GST_SECOND))) {
    messages.add(message.get());
    if (GST_MESSAGE_TYPE(message.get()) & (GST_MESSAGE_EOS | GST_MESSAGE_ERROR)) return;
  }
  fail("The pipeline hangs");
}

void Pipeline::run() {
  play();
  gst_element_set_state(get(), GST_STATE_READY);
  drain(adopt(gst_element_get_bus(get())).get(), messages);
}

}  // namespace clnn::gst::test
