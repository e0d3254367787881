#include "gst/overlay/host_painter.h"

#include "gst/overlay/rule.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

// One component's samples, by the pixel that each stands for.
class Samples {
 public:
  Samples(const MappedFrame& frame, const Rect& picture, int component) {
    const GstVideoFormatInfo& format = *frame.info().finfo;
    const auto plane = static_cast<int>(format.plane[component]);
    x_shift_ = static_cast<int>(format.w_sub[component]);
    y_shift_ = static_cast<int>(format.h_sub[component]);
    stride_ = frame.stride_bytes(plane);
    step_ = format.pixel_stride[component];
    wide_ = format.depth[component] > 8;
    value_shift_ = static_cast<int>(format.shift[component]);
    first_ = frame.plane(plane).data() + component_offset_bytes(format, component);
    first_ = place(picture.x, picture.y);
  }

  Size block() const { return {1 << x_shift_, 1 << y_shift_}; }

  int load(int x, int y) const {
    const std::byte* at = place(x, y);
    return wide_ ? GST_READ_UINT16_LE(at) >> value_shift_ : std::to_integer<int>(*at);
  }

  void store(int x, int y, int value) const {
    if (wide_) {
      GST_WRITE_UINT16_LE(place(x, y), value << value_shift_);
    } else {
      *place(x, y) = static_cast<std::byte>(value);
    }
  }

 private:
  std::byte* place(int x, int y) const {
    return first_ + (y >> y_shift_) * stride_ + (x >> x_shift_) * step_;
  }

  std::byte* first_;
  ptrdiff_t stride_;
  ptrdiff_t step_;
  int x_shift_;
  int y_shift_;
  int value_shift_;
  bool wide_;
};

void measure_blur(Scene& scene, int shape, std::span<const Samples> components) {
  std::vector<int32_t>& words = scene.words();
  const auto load_words = [&](int at) { return words[at]; };
  const auto blur_tap = [](auto... arguments) { return Rule{}.blur_tap(arguments...); };
#define SAMPLE(component, x, y) components[component].load(x, y)
  for (int cell = 0; cell < words[shape + BLUR_COLUMNS] * words[shape + BLUR_ROWS]; ++cell) {
    for (int component = 0; component < std::ssize(components); ++component) {
      BLUR_MEAN(mean, shape, cell, component);
      words[shape + BLUR_MEANS + 4 * cell + component] = mean;
    }
  }
}

// The components from `first` up to `last` have one grid, and so share each sample's ink.
void paint_patch(Rule rule, const Patch& patch, std::span<const Samples> components, int first,
                 int last) {
  const Size block = components[first].block();
  const Rect& pixels = patch.pixels;
  for (int y = pixels.y & -block.height; y < pixels.y + pixels.height; y += block.height) {
    for (int x = pixels.x & -block.width; x < pixels.x + pixels.width; x += block.width) {
      const Rule::Ink ink = rule.ink_at(patch.shape, patch.solid, x, y, block.width, block.height);
      if (!(ink.alpha > 0)) continue;
      for (int i = first; i < last; ++i) {
        components[i].store(x, y,
                            rule.painted(patch.shape, ink, i, x, y, components[i].load(x, y)));
      }
    }
  }
}

}  // namespace

void paint_on_host(Scene scene, const MappedFrame& frame, const Rect& picture) {
  const auto count = static_cast<int>(GST_VIDEO_INFO_N_COMPONENTS(&frame.info()));
  std::vector<Samples> components;
  components.reserve(count);
  for (int i = 0; i < count; ++i) components.emplace_back(frame, picture, i);
  for (const int shape : scene.blurs()) measure_blur(scene, shape, components);

  const Rule rule{scene.words().data(), scene.bytes().data()};
  for (int first = 0, last = 0; first < count; first = last) {
    while (last < count && components[last].block() == components[first].block()) ++last;
    for (const Patch& patch : scene.patches()) paint_patch(rule, patch, components, first, last);
  }
}

}  // namespace clnn::gst
