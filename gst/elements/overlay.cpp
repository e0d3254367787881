#include <algorithm>
#include <optional>

#include "clnn/sharing.hpp"
#include "engine/models/labels.h"
#include "gst/base/upstream.h"
#include "gst/elements/elements.h"
#include "gst/memory/cl_pool.h"
#include "gst/memory/engine_context.h"
#include "gst/memory/frame_importer.h"
#include "gst/meta/copies.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/gather.h"
#include "gst/overlay/background.h"
#include "gst/overlay/covers.h"
#include "gst/overlay/device_painter.h"
#include "gst/overlay/frame_drawing.h"
#include "gst/overlay/host_painter.h"
#include "gst/overlay/map_drawing.h"
#include "gst/overlay/object_drawing.h"
#include "gst/overlay/overlay_caps.h"
#include "gst/support/base_transform.h"
#include "gst/support/frame_clock.h"
#include "gst/support/property.h"
#include "gst/video/stream_orientation.h"
#include "gst/video/unpacked_frame.h"

namespace clnn::gst {
namespace {

// Paints frames in system memory in place, and those on a device onto frames of its own.
class Overlay : public Element {
 public:
  explicit Overlay(GstElement* element) : Element(element), engine_(*this) {}

  static GType base_type() { return GST_TYPE_BASE_TRANSFORM; }

  static ElementClass describe() {
    const auto live = [](const char* name, const char* text) {
      return PropertyName{name, text, true};
    };
    return {
        .name = "cloverlay",
        .type_name = "GstClOverlay",
        .title = "Result overlay",
        .classification = "Filter/Effect/Video",
        .description =
            "Draws boxes, labels, masks, depth, keypoints and zones, or hides objects or the "
            "background",
        .sink_caps = overlay_sink_caps(),
        .source_caps = overlay_source_caps(),
        .properties = {
            property(
                &Overlay::blur_labels_,
                live("blur-labels", "Blur objects with these labels, between commas; * is all")),
            property(&Overlay::blur_hold_,
                     live("blur-hold", "Seconds for which a missed object stays blurred"),
                     {0, 60, 1}),
            property(&Overlay::blur_margin_,
                     live("blur-margin", "Also blur this part of a box's size on each side of it"),
                     {0, 4, 0.15F}),
            property(
                &Overlay::background_style_,
                live("background", "Behind clmap's mattes: blur, or a colour such as #00b140")),
            property(&Overlay::background_hold_,
                     live("background-hold",
                          "Seconds for which a matte also serves frames that have none; 0 hides "
                          "all of those"),
                     {0, 60, 0}),
            property(&Overlay::line_width_,
                     live("line-width", "In pixels; 0 follows the frame's size"), {0, 256, 0}),
            property(&Overlay::font_size_,
                     live("font-size", "In pixels; 0 follows the frame's size"), {0, 512, 0}),
            property(&Overlay::mask_opacity_, live("mask-opacity", "0 hides masks and maps"),
                     {0, 1, 0.45F}),
            property(&Overlay::trail_length_,
                     live("trail-length", "Frames of its past that a track shows"), {0, 1000, 30}),
            property(&Overlay::show_boxes_, live("show-boxes", "Draw each object's box"), true),
            property(&Overlay::show_labels_,
                     live("show-labels", "Write the labels of objects and of the frame"), true),
            property(&Overlay::show_confidence_,
                     live("show-confidence", "Write the confidence after a label"), true),
            property(&Overlay::show_keypoints_,
                     live("show-keypoints", "Draw keypoints and skeletons"), true),
            property(&Overlay::show_zones_,
                     live("show-zones", "Draw zones and tripwires, with their counts"), true),
            property(&Overlay::device_, {"device", EngineSlot::kSelectorDescription}, "auto"),
        }};
  }

  static void install_methods(gpointer element_class) {
    GstBaseTransformClass* methods = GST_BASE_TRANSFORM_CLASS(element_class);
    install_negotiation(methods);
    keep_results_in_copies(methods);
    methods->transform_ip = [](GstBaseTransform* base, GstBuffer* buffer) {
      auto& self = of<Overlay>(base);
      return self.handle(buffer, [&] { self.paint_in_place(buffer); });
    };
    methods->transform = [](GstBaseTransform* base, GstBuffer* from, GstBuffer* to) {
      auto& self = of<Overlay>(base);
      return self.handle(from, [&] { self.paint_copy(from, to); });
    };
    // The copy has the caps' picture alone, so a crop that led to that is spent.
    methods->transform_meta = [](GstBaseTransform* base, GstBuffer*, GstMeta* meta,
                                 GstBuffer* from) -> gboolean {
      const GstVideoInfo& info = of<Overlay>(base).info_;
      const GstVideoMeta* stored = gst_buffer_get_video_meta(from);
      const bool cropped = stored && (std::cmp_not_equal(stored->width, info.width) ||
                                      std::cmp_not_equal(stored->height, info.height));
      return meta->info->api != GST_VIDEO_META_API_TYPE &&
             meta->info->api != GST_PARENT_BUFFER_META_API_TYPE &&
             !(cropped && meta->info->api == GST_VIDEO_CROP_META_API_TYPE);
    };
    methods->sink_event = [](GstBaseTransform* base, GstEvent* event) {
      auto& self = of<Overlay>(base);
      const GstEventType type = GST_EVENT_TYPE(event);
      if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) self.forget_frames();
      self.upstream_.observe(event);
      self.attempt([&] { self.orientation_.observe(event); });
      return base_methods().sink_event(base, event);
    };
    methods->stop = [](GstBaseTransform* base) -> gboolean {
      auto& self = of<Overlay>(base);
      self.forget_frames();
      self.upstream_ = {};
      self.background_ = {};
      self.text_.reset();
      self.on_device_.reset();
      self.engine_.close();
      return TRUE;
    };
  }

 private:
  struct OnDevice {
    OnDevice(const Element& element, const std::shared_ptr<Engine>& engine)
        : engine(engine), importer(element, engine, ZeroCopy::automatic), painter(engine) {}

    std::shared_ptr<Engine> engine;
    FrameImporter importer;
    DevicePainter painter;
  };

  static void install_negotiation(GstBaseTransformClass* methods) {
    methods->transform_caps = [](GstBaseTransform* base, GstPadDirection side, GstCaps* caps,
                                 GstCaps* filter) {
      auto result = adopt(gst_caps_new_empty());
      of<Overlay>(base).attempt([&] { result = overlay_caps_opposite(side, caps); });
      return filter ? gst_caps_intersect_full(filter, result.get(), GST_CAPS_INTERSECT_FIRST)
                    : result.release();
    };
    methods->set_caps = [](GstBaseTransform* base, GstCaps* caps, GstCaps*) -> gboolean {
      auto& self = of<Overlay>(base);
      return self.attempt([&] { self.set_caps(caps); });
    };
    methods->query = [](GstBaseTransform* base, GstPadDirection side, GstQuery* query) -> gboolean {
      return of<Overlay>(base).engine_.answer(query) || base_methods().query(base, side, query);
    };
    methods->propose_allocation = [](GstBaseTransform* base, GstQuery* decided,
                                     GstQuery* query) -> gboolean {
      auto& self = of<Overlay>(base);
      if (!gst_pad_is_active(base->sinkpad)) return FALSE;  // stop() may be running.
      if (!self.on_device_) return base_methods().propose_allocation(base, decided, query);
      return self.attempt(
          [&] { self.on_device_->importer.propose_allocation(base->sinkpad, query); });
    };
    methods->decide_allocation = [](GstBaseTransform* base, GstQuery* query) -> gboolean {
      auto& self = of<Overlay>(base);
      return self.attempt([&] { self.choose_pool(query); }) &&
             base_methods().decide_allocation(base, query);
    };
  }

  Contribution contribution() const override {
    return {.delivers = true,
            .hidden_labels = labels_to_blur(),
            .hides_background = !setting(background_style_).empty()};
  }

  std::vector<std::string> labels_to_blur() const {
    std::vector<std::string> labels = split_list(setting(blur_labels_));
    std::erase(labels, "");  // It would name every object without a label.
    return labels;
  }

  Size picture() const { return {info_.width, info_.height}; }

  void forget_frames() {
    trails_ = {};
    covers_ = {};
    background_.forget_frames();
  }

  void set_caps(const GstCaps* caps) {
    const GstVideoInfo old = std::exchange(info_, parse_video_caps(caps));
    if (old.width > 0 && (old.width != info_.width || old.height != info_.height)) {
      trails_ = {};
      background_.forget_frames();
      covers_.remap(Affine::between(box_of({old.width, old.height}), box_of(picture())));
    }
    clock_.set_caps(caps);
    const bool in_place = in_system_memory(caps);
    gst_base_transform_set_in_place(GST_BASE_TRANSFORM(element()), in_place);
    if (in_place) {
      on_device_.reset();
    } else if (!on_device_) {
      const bool needs_display = has_feature(caps, kVaMemoryFeature);
      on_device_.emplace(*this, engine_.open(setting(device_), needs_display));
    }
  }

  opencl::Sharing& sharing() const { return opencl::Sharing::of(on_device_->engine->device()); }

  void choose_pool(GstQuery* query) const {
    const auto pool = make_cl_pool(sharing().parameters().context, CLNN_CL_STORAGE_BUFFER);
    offer_pool(query, pool.get(), gst_buffer_pool_get_config(pool.get()));
  }

  template <typename Action>
  GstFlowReturn handle(GstBuffer* buffer, Action paint) {
    GstFlowReturn flow = GST_FLOW_OK;
    const bool succeeded = attempt([&] {
      blurred_labels_ = labels_to_blur();
      std::vector<WantedLabels> wanted;
      if (!blurred_labels_.empty()) {
        wanted.push_back({"blur-labels", blurred_labels_});
        std::erase(wanted[0].labels, "*");
      }
      upstream_.check(GST_BASE_TRANSFORM_SINK_PAD(element()), buffer, wanted);
      seconds_ = clock_.advance(GST_BASE_TRANSFORM(element())->segment, buffer).steady_seconds;
      // Nobody chose to leave this frame unseen, and someone may have come into view on it.
      const Record* record = stored_record(buffer);
      background_.choose(setting(background_style_));
      if (record && ((!wanted.empty() && record->skipped_for_lag) ||
                     (background_.is_on() && record->matte_skipped_for_lag))) {
        flow = GST_BASE_TRANSFORM_FLOW_DROPPED;
      } else {
        paint();
      }
    });
    return succeeded ? flow : GST_FLOW_ERROR;
  }

  // So that the metadata says what is hidden.
  void attach_carried(GstBuffer* buffer) const {
    if (!covers_.carried().empty()) attach_objects(buffer, picture(), covers_.carried());
  }

  // Mapping for writing first copies memory that a decoder or another branch still holds.
  void paint_in_place(GstBuffer* buffer) {
    if (!needs_unpacking(info_)) {
      paint_results(buffer, buffer, info_);
    } else if (const UnpackedFrame copy(buffer, info_);
               paint_results(buffer, copy.buffer(), copy.info())) {
      copy.pack_into(buffer);
    }
    attach_carried(buffer);
  }

  // False if `frame` has nothing to show.
  bool paint_results(GstBuffer* frame, GstBuffer* pixels, const GstVideoInfo& layout) {
    Scene scene = compose(frame, pixel_format(layout));
    if (scene.empty()) return false;
    const Rect picture = visible_area(frame, info_).picture;
    paint_on_host(std::move(scene), MappedFrame(pixels, layout, GST_MAP_READWRITE), picture);
    return true;
  }

  void paint_copy(GstBuffer* from, GstBuffer* to) {
    const VisibleArea area = visible_area(from, info_);
    Frame source{.size = area.stored, .format = pixel_format(info_)};
    on_device_->importer.import(from, info_, source);

    GstVideoInfo layout = info_;
    const GstVideoMeta* planes = gst_buffer_get_video_meta(to);
    std::ranges::copy(planes->offset, layout.offset);
    std::ranges::copy(planes->stride, layout.stride);
    const opencl::ClBuffer target{clnn_cl_memory_get_handle(gst_buffer_peek_memory(to, 0))};
    on_device_->painter.paint(compose(from, pixel_format(info_)), std::move(source), area.picture,
                              layout, sharing().share(target, nullptr, opencl::Access::read_write));
    if (area.stored != picture() && stored_record(from)) {
      Record record = gather(from, picture()).record;
      record.corner = {};
      store_record(to, std::move(record));
    }
    attach_carried(to);
  }

  Scene compose(GstBuffer* buffer, const PixelFormat& format) {
    const Size size = picture();
    Style style{.line_width = pixels(line_width_, 360, 2),
                .boxes = setting(show_boxes_),
                .confidence = setting(show_confidence_),
                .keypoints = setting(show_keypoints_),
                .mask_opacity = setting(mask_opacity_),
                .blurred_labels = blurred_labels_};
    FrameResults frame = read_frame_results(buffer, size);
    if (!setting(show_zones_)) frame.zones.clear();

    Scene scene(size, format);
    const UprightView view(scene, orientation_.get(GST_BASE_TRANSFORM_SINK_PAD(element())));
    std::vector<Object> objects = read_objects(buffer, size);
    if (background_.is_on()) {
      background_.draw(scene, mattes_of(frame.findings, objects), stored_record(buffer), seconds_,
                       setting(background_hold_));
    }
    covers_.keep_only([&](const std::string& label) { return style.blurs(label); });
    covers_.update(take_blurred(objects, style), seconds_, frame.skipped,
                   {setting(blur_hold_), setting(blur_margin_), size});
    for (const RotatedBox& area : covers_.areas()) scene.blur(area);
    trails_.advance(objects, view, setting(trail_length_));
    draw_maps(scene, frame.findings, style, !background_.is_on());
    for (const Object& object : objects)
      draw_maps(scene, object.findings, style, !background_.is_on());
    draw_segmentations(scene, frame.findings, style);
    draw_zones(scene, frame.zones, style);
    draw_objects(scene, objects, trails_, style);

    const int font_size = pixels(font_size_, 44, 11);
    const int width = view.picture().width;
    if (!text_ || text_->font_size_pixels() != font_size || text_->max_width() != width) {
      const bool is_first = !text_;
      if (!text_.emplace(font_size, width).has_font() && is_first) {
        post(GST_MESSAGE_WARNING,
             "No font is installed, so captions are empty boxes. Install fonts-dejavu-core.");
      }
    }
    Captions captions(scene, view, *text_);
    const bool labels = setting(show_labels_);
    if (labels) caption_frame(captions, frame.findings, style);
    caption_zones(captions, frame.zones);
    if (labels) caption_objects(captions, objects, style);
    return scene;
  }

  // The user's size, or else a fraction of the frame's shorter side.
  int pixels(const unsigned& property, int divisor, int minimum) const {
    if (const unsigned chosen = setting(property)) return static_cast<int>(chosen);
    return std::max(std::min(info_.width, info_.height) / divisor, minimum);
  }

  std::string blur_labels_;
  float blur_hold_{};
  float blur_margin_{};
  std::string background_style_;
  float background_hold_{};
  unsigned line_width_{};
  unsigned font_size_{};
  float mask_opacity_{};
  unsigned trail_length_{};
  bool show_boxes_{};
  bool show_labels_{};
  bool show_confidence_{};
  bool show_keypoints_{};
  bool show_zones_{};
  std::string device_;

  EngineSlot engine_;
  GstVideoInfo info_{};
  std::optional<OnDevice> on_device_;
  std::optional<TextMasks> text_;
  UpstreamCheck upstream_;
  FrameClock clock_;
  double seconds_ = 0;                       // Of the newest frame,
  std::vector<std::string> blurred_labels_;  // and for it.
  Background background_;
  Covers covers_;
  Trails trails_;
  StreamOrientation orientation_;
};

}  // namespace

bool register_overlay(GstPlugin* plugin) { return register_element<Overlay>(plugin); }

}  // namespace clnn::gst
