#include "tools/clnn/serve/camera_pipeline.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "gst/record/record_folder.h"
#include "gst/support/as_text.h"
#include "gst/video/video_format.h"

namespace clnn::tool {
namespace {

GstBusSyncReply take_records(GstBus* /*bus*/, GstMessage* message, gpointer collector) {
  if (!gst_message_has_name(message, gst::kRecordMessage)) return GST_BUS_PASS;
  static_cast<Collector*>(collector)->note_record(
      gst_structure_get_string(gst_message_get_structure(message), "json"));
  gst_message_unref(message);
  return GST_BUS_DROP;
}

}  // namespace

gst::Ref<GstElement> make_element(const gst::Stage& stage) {
  GstElement* element = gst_element_factory_make(stage.element.c_str(), nullptr);
  require(element != nullptr, "the GStreamer element {} is not installed", stage.element);
  for (const auto& [name, setting] : stage.settings) gst::set(element, name.c_str(), setting.value);
  return gst::sink_reference(element);
}

CameraPipeline::CameraPipeline(const gst::CameraSetup& setup, Collector& collector,
                               Observer observer)
    : collector_(collector),
      observer_(std::move(observer)),
      pipeline_(gst::sink_reference(gst_pipeline_new(nullptr))),
      bus_(gst_element_get_bus(pipeline_.get())),
      shot_{.blurred_labels = setup.blurred_labels()} {
  GstElement* last = nullptr;
  for (const gst::Stage& stage : setup.stages) {
    GstElement* element = elements_.emplace_back(make_element(stage)).get();
    gst_bin_add(GST_BIN(pipeline_.get()), element);
    require(last == nullptr || gst_element_link(last, element), "cannot link {}", stage.element);
    last = element;
  }
  gst_bus_set_sync_handler(bus_.get(), take_records, &collector, nullptr);
  gst_pad_add_probe(
      gst::adopt(gst_element_get_static_pad(last, "sink")).get(),
      GstPadProbeType(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM),
      [](GstPad* pad, GstPadProbeInfo* probe, gpointer self) {
        try {
          static_cast<CameraPipeline*>(self)->observe(pad, probe);
        } catch (const std::exception& error) {
          GST_ELEMENT_ERROR(GST_PAD_PARENT(pad), STREAM, FAILED,
                            ("%s", valid_text(error.what()).c_str()), (nullptr));
        }
        return GST_PAD_PROBE_OK;
      },
      this, nullptr);
}

CameraPipeline::~CameraPipeline() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

void CameraPipeline::observe(GstPad* pad, GstPadProbeInfo* probe) {
  if (GST_IS_EVENT(probe->data)) {
    GstEvent* event = GST_PAD_PROBE_INFO_EVENT(probe);
    if (!GST_EVENT_IS_SERIALIZED(event)) return;
    orientation_.observe(event);
    if (event->type == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &segment_);
    if (event->type != GST_EVENT_CAPS) return;
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    shot_.info = gst::parse_video_caps(caps);
    clock_.set_caps(caps);
    return;
  }
  GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(probe);
  const auto& zones =
      collector_.see(frame, {shot_.info.width, shot_.info.height}, clock_.advance(segment_, frame));
  shot_.orientation = orientation_.get(pad);
  shot_.frame = gst::share(frame);
  observer_(shot_, zones);
  shot_.frame = {};
}

}  // namespace clnn::tool
