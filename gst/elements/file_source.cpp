#include "engine/base/error.h"
#include "gst/elements/elements.h"
#include "gst/files/file_kind.h"
#include "gst/files/photo_source.h"
#include "gst/files/video_decoding.h"
#include "gst/support/secret_property.h"

namespace clnn::gst {
namespace {

constexpr const char* kSoundPads = "audio_%u";

std::string shown(const std::string& location) {
  return location.find("://") == std::string::npos ? location : without_credentials(location);
}

// The elements inside are chosen by the file's content at each start.
class FileSource : public Element {
 public:
  explicit FileSource(GstElement* element)
      : Element(element),
        output_(gst_ghost_pad_new_no_target_from_template(
            "src", gst_element_get_pad_template(element, "src"))) {
    gst_pad_add_probe(
        output_, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM,
        [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer self) {
          static_cast<FileSource*>(self)->observe(GST_PAD_PROBE_INFO_EVENT(info));
          return GST_PAD_PROBE_OK;
        },
        this, nullptr);
    gst_element_add_pad(element, output_);
    gst_bin_set_suppressed_flags(bin(), GST_ELEMENT_FLAG_SOURCE);
    GST_OBJECT_FLAG_SET(element, GST_ELEMENT_FLAG_SOURCE);
  }

  static ElementClass describe() {
    Property location = property(&FileSource::location_, {"location", "A video file or a photo"});
    location.get = [](Element& element, GValue* value) {
      const std::string text = shown(element.setting(static_cast<FileSource&>(element).location_));
      g_value_set_string(value, text.empty() ? nullptr : text.c_str());
    };
    return {
        .name = "clfilesrc",
        .type_name = "GstClFileSrc",
        .title = "Video or photo file",
        .classification = "Source/File/Video",
        .description = "Decodes a video file or a photo, and fails if it is cut off",
        .source_caps = adopt(gst_caps_from_string("video/x-raw(ANY)")),
        .properties = {location,
                       property(&FileSource::sound_,
                                {"sound", "Add a pad for each audio stream, not decoded"}, false)}};
  }

  static GType base_type() { return GST_TYPE_BIN; }

  static void install_methods(gpointer element_class) {
    GstElementClass* methods = GST_ELEMENT_CLASS(element_class);
    gst_element_class_add_pad_template(
        methods, gst_pad_template_new(kSoundPads, GST_PAD_SRC, GST_PAD_SOMETIMES, GST_CAPS_ANY));
    methods->change_state = [](GstElement* element, GstStateChange change) {
      return of<FileSource>(element).change_state(change);
    };
    methods->send_event = [](GstElement* element, GstEvent* event) {
      of<FileSource>(element).observe(event);
      return base_methods().parent_class.send_event(element, event);
    };
    GST_BIN_CLASS(element_class)->handle_message = [](GstBin* bin, GstMessage* message) {
      if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
        const auto& self = of<FileSource>(bin);
        const auto video = self.setting(self.video_);
        if (video && video->take_error(message)) return gst_message_unref(message);
      }
      base_methods().handle_message(bin, message);
    };
  }

 private:
  static const GstBinClass& base_methods() {
    return *GST_BIN_CLASS(g_type_class_peek(base_type()));
  }

  GstBin* bin() const { return GST_BIN(element()); }

  GstStateChangeReturn change_state(GstStateChange change) {
    const auto change_bin = [&] {
      return base_methods().parent_class.change_state(element(), change);
    };
    const bool starts = change == GST_STATE_CHANGE_READY_TO_PAUSED;
    const auto result =
        starts && !attempt([&] { start(); }) ? GST_STATE_CHANGE_FAILURE : change_bin();
    const bool failed = result == GST_STATE_CHANGE_FAILURE;
    if (starts ? !failed : GST_STATE_TRANSITION_NEXT(change) > GST_STATE_READY) return result;
    stop();
    // decodebin fails to stop if an error reaches it meanwhile, and now it is gone.
    return failed && !starts ? change_bin() : result;
  }

  void start() {
    const std::string location = setting(location_);
    require(!location.empty(), "Set location to a video file or a photo.");
    with_context(shown(location), [&] {
      require(!gst_uri_is_valid(location.c_str()) || location.find("://") == std::string::npos,
              "location is a path, not an address. For a camera, use clsource");
      const std::string_view format = photo_format_in(location);
      if (format.empty()) return start_video(location);
      gst_ghost_pad_set_target(GST_GHOST_PAD(output_),
                               add_photo_source(bin(), read_photo(location, format)).get());
    });
  }

  void start_video(const std::string& location) {
    const std::string context = shown(location) + ": ";
    VideoDecoding::Handlers handlers{.failed = [=, this](const std::string& cause) {
      post(GST_MESSAGE_ERROR, context + cause);
    }};
    if (setting(sound_)) handlers.sound = [this](GstPad* stream) { expose_sound(stream); };
    change_setting(video_, std::make_shared<VideoDecoding>(bin(), GST_GHOST_PAD(output_), location,
                                                           std::move(handlers)));
  }

  // When a file's streams change, the new ones take the old ones' pads.
  void expose_sound(GstPad* stream) {
    for (GstPad* pad : sound_pads_) {
      if (adopt(gst_ghost_pad_get_target(GST_GHOST_PAD(pad)))) continue;
      gst_ghost_pad_set_target(GST_GHOST_PAD(pad), stream);
      return;
    }
    const std::string name = fmt::format("audio_{}", sound_pads_.size());
    sound_pads_.push_back(gst_ghost_pad_new_from_template(
        name.c_str(), stream, gst_element_get_pad_template(element(), kSoundPads)));
    gst_element_add_pad(element(), sound_pads_.back());
  }

  void stop() {
    while (GST_BIN_CHILDREN(bin())) {
      GstElement* child = GST_ELEMENT(GST_BIN_CHILDREN(bin())->data);
      gst_element_set_state(child, GST_STATE_NULL);
      gst_bin_remove(bin(), child);
    }
    for (GstPad* pad : std::exchange(sound_pads_, {})) gst_element_remove_pad(element(), pad);
    const auto last = setting(video_);  // It is destroyed outside the lock.
    change_setting(video_, {});
  }

  void observe(GstEvent* event) const {
    if (const auto video = setting(video_)) video->observe(event);
  }

  std::string location_;
  bool sound_ = false;

  GstPad* output_;
  std::vector<GstPad*> sound_pads_;
  std::shared_ptr<VideoDecoding> video_;  // Other threads take it with setting().
};

}  // namespace

bool register_file_source(GstPlugin* plugin) { return register_element<FileSource>(plugin); }

}  // namespace clnn::gst
