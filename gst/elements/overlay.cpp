#include <algorithm>
#include <optional>

#include "gst/elements/elements.h"
#include "gst/overlay/object_drawing.h"
#include "gst/support/in_place_element.h"
#include "gst/support/property.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

class Overlay : public InPlaceElement {
 public:
  explicit Overlay(GstElement* element) : InPlaceElement(element, Access::write) {}

  static ElementClass describe() {
    return {.name = "cloverlay",
            .type_name = "GstClOverlay",
            .title = "Result overlay",
            .classification = "Filter/Effect/Video",
            .description = "Draws the boxes and labels of detected objects",
            .sink_caps = supported_caps(),
            .source_caps = supported_caps(),
            .properties = {
                property(&Overlay::line_width_,
                         {"line-width", "Of boxes, in pixels; 0 follows the frame's size", true},
                         {0, 256, 0}),
                property(&Overlay::font_size_,
                         {"font-size", "Of labels, in pixels; 0 follows the frame's size", true},
                         {0, 512, 0}),
                property(&Overlay::show_labels_,
                         {"show-labels", "Write the label and confidence on each box", true}, true),
            }};
  }

 private:
  void stop() override { text_.reset(); }

  void set_caps(const GstCaps* caps) override {
    info_ = parse_video_caps(caps);
    text_.reset();
  }

  void process(GstBuffer* buffer) override {
    const Size size{info_.width, info_.height};
    const std::vector<Object> objects = read_objects(buffer, size);
    if (objects.empty()) return;  // Mapping might copy the frame.

    const Rect picture = visible_area(buffer, info_).picture;
    const MappedFrame frame(buffer, info_, GST_MAP_READWRITE);
    Canvas canvas(frame, picture);
    draw_boxes(canvas, objects, pixels(line_width_, 360, 2));
    if (!setting(show_labels_)) return;
    const int font_size = pixels(font_size_, 44, 11);
    if (!text_ || text_->font_size_pixels() != font_size) text_.emplace(font_size, size.width);
    draw_captions(canvas, size, objects, *text_);
  }

  // The user's size, or else a fraction of the frame's shorter side.
  int pixels(const unsigned& property, int divisor, int minimum) const {
    if (const unsigned chosen = setting(property)) return static_cast<int>(chosen);
    return std::max(std::min(info_.width, info_.height) / divisor, minimum);
  }

  unsigned line_width_{};
  unsigned font_size_{};
  bool show_labels_{};

  GstVideoInfo info_{};
  std::optional<TextMasks> text_;
};

}  // namespace

bool register_overlay(GstPlugin* plugin) { return register_element<Overlay>(plugin); }

}  // namespace clnn::gst
