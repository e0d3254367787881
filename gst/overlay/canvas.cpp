#include "gst/overlay/canvas.h"

#include <algorithm>
#include <cmath>

#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

struct LumaWeights {
  double red;
  double blue;
};

LumaWeights luma_weights(ColorModel model) {
  if (model == ColorModel::bt709) return {0.2126, 0.0722};
  if (model == ColorModel::bt2020) return {0.2627, 0.0593};
  return {0.299, 0.114};
}

int mean_coverage(const Stencil& mask, const Rect& block) {
  const int right = std::min(block.x + block.width, mask.size.width);
  const int bottom = std::min(block.y + block.height, mask.size.height);
  int sum = 0;
  for (int y = std::max(block.y, 0); y < bottom; ++y) {
    for (int x = std::max(block.x, 0); x < right; ++x) {
      sum += mask.coverage[y * mask.size.width + x];
    }
  }
  return sum / (block.width * block.height);
}

}  // namespace

Canvas::Canvas(const MappedFrame& frame, const Rect& picture)
    : frame_(frame), picture_(picture), format_(pixel_format(frame.info())) {}

Size Canvas::grid() const {
  return {1 << format_.components[1].x_shift, 1 << format_.components[1].y_shift};
}

std::array<int, 4> Canvas::encode(Color color) const {
  const int largest = (1 << format_.depth_bits) - 1;
  const int unit = 1 << (format_.depth_bits - 8);
  const auto rounded = [&](double value) {
    return std::clamp(static_cast<int>(std::lround(value)), 0, largest);
  };
  const auto level = [&](double value) {
    return rounded(format_.full_range ? value * largest : (16 + 219 * value) * unit);
  };
  const auto chroma = [&](double value) {
    return rounded(128 * unit + value * (format_.full_range ? largest : 224 * unit));
  };

  const double red = color.red / 255.0;
  const double green = color.green / 255.0;
  const double blue = color.blue / 255.0;
  if (format_.color_model == ColorModel::rgb) {
    return {level(red), level(green), level(blue), largest};
  }
  const LumaWeights weight = luma_weights(format_.color_model);
  const double luma =
      weight.red * red + (1 - weight.red - weight.blue) * green + weight.blue * blue;
  return {level(luma), chroma((blue - luma) / (2 - 2 * weight.blue)),
          chroma((red - luma) / (2 - 2 * weight.red)), largest};
}

template <typename Paint>
void Canvas::paint_samples(const Rect& rect, Color color, Paint paint) {
  const int left = picture_.x + std::max(rect.x, 0);
  const int top = picture_.y + std::max(rect.y, 0);
  const int right = picture_.x + std::min(rect.x + rect.width, picture_.width);
  const int bottom = picture_.y + std::min(rect.y + rect.height, picture_.height);
  if (left >= right || top >= bottom) return;

  const GstVideoFormatInfo& layout = *frame_.info().finfo;
  const std::array<int, 4> values = encode(color);
  const bool words = format_.depth_bits > 8;
  for (guint i = 0; i < layout.n_components; ++i) {
    const auto plane = static_cast<int>(layout.plane[i]);
    std::byte* first =
        frame_.plane(plane).data() + component_offset_bytes(layout, static_cast<int>(i));
    const Size block{1 << layout.w_sub[i], 1 << layout.h_sub[i]};
    for (ptrdiff_t row = top / block.height; row * block.height < bottom; ++row) {
      for (ptrdiff_t column = left / block.width; column * block.width < right; ++column) {
        std::byte* sample =
            first + row * frame_.stride_bytes(plane) + column * layout.pixel_stride[i];
        const int old = words ? GST_READ_UINT16_LE(sample) >> format_.shift_bits
                              : std::to_integer<int>(*sample);
        const int value = paint(
            old, values[i],
            Rect{static_cast<int>(column) * block.width - picture_.x,
                 static_cast<int>(row) * block.height - picture_.y, block.width, block.height});
        if (words) {
          GST_WRITE_UINT16_LE(sample, value << format_.shift_bits);
        } else {
          *sample = static_cast<std::byte>(value);
        }
      }
    }
  }
}

void Canvas::fill(const Rect& rect, Color color) {
  paint_samples(rect, color, [](int /*old*/, int value, const Rect& /*block*/) { return value; });
}

void Canvas::blend(const Stencil& mask, int x, int y, Color color) {
  paint_samples({x, y, mask.size.width, mask.size.height}, color,
                [&](int old, int value, const Rect& block) {
                  const int coverage =
                      mean_coverage(mask, {block.x - x, block.y - y, block.width, block.height});
                  return (old * (255 - coverage) + value * coverage + 127) / 255;
                });
}

}  // namespace clnn::gst
