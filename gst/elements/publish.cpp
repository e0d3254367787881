#include <optional>

#include "engine/base/error.h"
#include "gst/elements/elements.h"
#include "gst/publish/frame_json.h"
#include "gst/publish/line_file.h"
#include "gst/support/in_place_element.h"
#include "gst/support/property.h"

namespace clnn::gst {
namespace {

class Publish : public InPlaceElement {
 public:
  explicit Publish(GstElement* element) : InPlaceElement(element, Access::read) {}

  static ElementClass describe() {
    // It reads only metadata, so frames may stay wherever they are.
    const auto any_video = adopt(gst_caps_from_string("video/x-raw(ANY)"));
    return {
        .name = "clpublish",
        .type_name = "GstClPublish",
        .title = "Result publisher",
        .classification = "Filter/Analyzer/Video",
        .description = "Writes each frame's results as a line of JSON",
        .sink_caps = any_video,
        .source_caps = any_video,
        .properties = {
            property(&Publish::method_, {"method", "Where results go"}, "GstClnnPublishMethod",
                     {{Method::file, "file", "JSON Lines to file-path"}}),
            property(&Publish::file_path_, {"file-path", "The file; standard output if not set"}),
            property(&Publish::source_, {"source", "Text for the \"source\" field of every line"}),
            property(&Publish::tags_, {"tags", "JSON for the \"tags\" field of every line"}),
        }};
  }

 private:
  enum class Method { file };

  void start() override {
    json_ = FrameJson(setting(source_), setting(tags_));
    file_.emplace(setting(file_path_));
    next_frame_ = 0;
  }

  void stop() override { file_.reset(); }

  void set_caps(const GstCaps* caps) override {
    require(
        gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &resolution_.width,
                          "height", G_TYPE_INT, &resolution_.height, nullptr),
        "The video's caps lack a width or a height");
  }

  void process(GstBuffer* buffer) override {
    file_->write(json_.format({.number = next_frame_++,
                               .timestamp_ns = stream_time(GST_BUFFER_PTS(buffer)),
                               .resolution = resolution_,
                               .objects = read_objects(buffer, resolution_)}));
  }

  std::optional<uint64_t> stream_time(GstClockTime pts) const {
    if (segment().format != GST_FORMAT_TIME) return {};
    const GstClockTime time = gst_segment_to_stream_time(&segment(), GST_FORMAT_TIME, pts);
    return GST_CLOCK_TIME_IS_VALID(time) ? std::optional(time) : std::nullopt;
  }

  Method method_{};
  std::string file_path_;
  std::string source_;
  std::string tags_;

  FrameJson json_;
  std::optional<LineFile> file_;
  Size resolution_;
  uint64_t next_frame_ = 0;
};

}  // namespace

bool register_publish(GstPlugin* plugin) { return register_element<Publish>(plugin); }

}  // namespace clnn::gst
