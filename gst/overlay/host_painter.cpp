#include "gst/overlay/host_painter.h"

#include <array>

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

  // Replaces each sample of `count` from the one at (x, y) with change(old value, column, row).
  template <typename Change>
  void change(int x, int y, Size count, Change change) const {
    const Samples own = *this;  // The stores might change the members, for all the compiler knows.
    std::byte* line = place(x, y);
    for (int row = 0; row < count.height; ++row, line += own.stride_) {
      std::byte* at = line;
      if (own.wide_) {
        for (int column = 0; column < count.width; ++column, at += own.step_) {
          const int value = change(GST_READ_UINT16_LE(at) >> own.value_shift_, column, row);
          GST_WRITE_UINT16_LE(at, value << own.value_shift_);
        }
      } else {
        for (int column = 0; column < count.width; ++column, at += own.step_) {
          *at = static_cast<std::byte>(change(std::to_integer<int>(*at), column, row));
        }
      }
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

template <typename T>
using PerSample = std::array<std::array<T, TILE_SIDE>, TILE_SIDE>;

// Paints one patch on components that have one grid, and so share each sample's ink.
class PatchPainter {
 public:
  PatchPainter(Rule rule, const Patch& patch, Size block)
      : rule_(rule),
        shape_(patch.shape),
        block_(block),
        x_(patch.pixels.x & -block.width),
        y_(patch.pixels.y & -block.height),
        count_{(patch.pixels.x + patch.pixels.width - x_ + block.width - 1) / block.width,
               (patch.pixels.y + patch.pixels.height - y_ + block.height - 1) / block.height},
        even_(patch.solid && count_.width * block.width == patch.pixels.width &&
              count_.height * block.height == patch.pixels.height) {
    if (even_) {
      inks_[0][0] = rule.ink_at(shape_, true, x_, y_, block.width, block.height);
    } else if (block == Size{1, 1}) {
      find_inks(patch.solid, {1, 1});  // With constants, it compiles to far less.
    } else {
      find_inks(patch.solid, block);
    }
  }

  void paint(const Samples& samples, int component) {
    if (rule_.is_blur(rule_.words[shape_ + SHAPE_KIND])) return paint_blur(samples, component);
    const int32_t* values = rule_.words + component;
    const int value = values[inks_[0][0].paint];
    const float alpha = inks_[0][0].alpha;
    if (even_ && alpha == 1) {
      samples.change(x_, y_, count_, [=](int, int, int) { return value; });
    } else if (even_) {
      samples.change(x_, y_, count_, [=](int old, int, int) {
        return Rule{}.blended(old, static_cast<float>(value), alpha);
      });
    } else {
      samples.change(x_, y_, count_, [&](int old, int column, int row) {
        const Rule::Ink ink = inks_[row][column];
        return Rule{}.blended(old, static_cast<float>(values[ink.paint]), ink.alpha);
      });
    }
  }

 private:
  [[gnu::always_inline]] void find_inks(bool solid, Size block) {
    PerSample<Rule::Ink> inks;  // Apart from the scene's words, so that those stay in registers.
    Rule rule = rule_;
    for (int row = 0; row < count_.height; ++row) {
      for (int column = 0; column < count_.width; ++column) {
        inks[row][column] = rule.ink_at(shape_, solid, x_ + column * block.width,
                                        y_ + row * block.height, block.width, block.height);
      }
    }
    std::copy_n(inks.begin(), count_.height, inks_.begin());
  }

  // The rule's blurred_value(), with what a row or a column shares worked out once.
  void paint_blur(const Samples& samples, int component) {
    std::array<int, TILE_SIDE> cells;
    std::array<std::array<float, 3>, TILE_SIDE> weights;
    for (int column = 0; column < count_.width; ++column) {
      const float u = rule_.blur_position(shape_, 0, x_ + column * block_.width);
      cells[column] = static_cast<int>(u);
      const float part = u - static_cast<float>(cells[column]);
      for (int tap = 0; tap < 3; ++tap) weights[column][tap] = rule_.spline_weight(tap, part);
    }
    std::array<std::array<float, std::max(BLUR_MOST_CELLS, BLUR_BEHIND_CELLS) + 2>, TILE_SIDE>
        lines;
    for (int row = 0; row < count_.height; ++row) {
      const float v = rule_.blur_position(shape_, 1, y_ + row * block_.height);
      for (int cell = cells[0]; cell < cells[count_.width - 1] + 3; ++cell) {
        lines[row][cell] = rule_.blur_column(shape_, component, cell - 1, v);
      }
    }
    samples.change(x_, y_, count_, [&, even = even_](int old, int column, int row) {
      const float* line = &lines[row][cells[column]];
      const std::array<float, 3>& weight = weights[column];
      return Rule{}.blended(old, weight[0] * line[0] + weight[1] * line[1] + weight[2] * line[2],
                            even ? 1 : inks_[row][column].alpha);
    });
  }

  Rule rule_;
  int shape_;
  Size block_;
  int x_;
  int y_;
  Size count_;
  bool even_;  // The first ink is that of every sample.
  PerSample<Rule::Ink> inks_;
};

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
    for (const Patch& patch : scene.patches()) {
      PatchPainter painter(rule, patch, components[first].block());
      for (int i = first; i < last; ++i) painter.paint(components[i], i);
    }
  }
}

}  // namespace clnn::gst
