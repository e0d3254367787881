#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "clnn/frame.hpp"

// A picture in any format, and what a model should see of it, worked out without the engine.

namespace clnn::test {

class StoredPicture {
 public:
  using Painter = std::function<int(int component, int x, int y)>;

  // Rows are padded with `padding_bytes` of junk, but the last is not. By default it holds noise.
  StoredPicture(const PixelFormat& format, Size size, int padding_bytes = 5,
                const Painter& painter = {})
      : format_(format), size_(size) {
    std::mt19937 random(size.width);
    for (int c = 0; c < components(); ++c) {
      const Component& component = format.components[c];
      planes_.resize(std::max<size_t>(planes_.size(), component.plane + 1));
      Bytes& plane = planes_[component.plane];
      const int row_bytes =
          std::max(columns(c) * component.step_bytes, plane.stride - padding_bytes);
      plane.stride = row_bytes + padding_bytes;
      plane.data.assign(plane.stride * (rows(c) - 1) + row_bytes, std::byte{0xa5});
    }
    for (int c = 0; c < components(); ++c) {
      for (int i = 0; i < columns(c) * rows(c); ++i) {
        const int x = i % columns(c);
        const int y = i / columns(c);
        const int value =
            painter ? painter(c, x, y) : static_cast<int>(random() % (1 << format.depth_bits));
        samples_[c].push_back(value);
        store(format.components[c], x, y, value);
      }
    }
  }

  int columns(int c) const { return ((size_.width - 1) >> format_.components[c].x_shift) + 1; }
  int rows(int c) const { return ((size_.height - 1) >> format_.components[c].y_shift) + 1; }

  Frame frame() const {
    Frame frame{size_, format_};
    for (const Bytes& plane : planes_)
      frame.planes.push_back({.host = plane.data, .stride_bytes = plane.stride});
    return frame;
  }

  // Channel after channel. The region, once upright, fills `picture` of the input.
  std::vector<float> expected(const Rect& region, Orientation orientation, const Rect& picture,
                              const Recipe& recipe) const {
    const int pixels = recipe.input.width * recipe.input.height;
    std::vector<float> values(size_t{3} * pixels);
    for (int i = 0; i < pixels; ++i) {
      const int column = i % recipe.input.width;
      const int row = i / recipe.input.width;
      const double across = (column + 0.5 - picture.x) / picture.width;
      const double down = (row + 0.5 - picture.y) / picture.height;
      std::array<double, 3> color{recipe.pad_value, recipe.pad_value, recipe.pad_value};
      if (across > 0 && across < 1 && down > 0 && down < 1) {
        const auto [u, v] = as_stored(across, down, orientation);
        color = rgb_at(region.x + u * region.width, region.y + v * region.height, region);
      }
      if (recipe.color_order == ColorOrder::bgr) std::swap(color[0], color[2]);
      for (int c = 0; c < 3; ++c) {
        values[c * pixels + i] = static_cast<float>((color[c] - recipe.mean[c]) / recipe.std[c]);
      }
    }
    return values;
  }

 private:
  struct Bytes {
    std::vector<std::byte> data;
    int stride = 0;
  };

  int components() const { return format_.color_model == ColorModel::grey ? 1 : 3; }

  void store(const Component& component, int x, int y, int value) {
    Bytes& plane = planes_[component.plane];
    // The bits outside the value are set, and must be ignored.
    const int mask = ((1 << format_.depth_bits) - 1) << format_.shift_bits;
    const auto word = static_cast<uint16_t>(value << format_.shift_bits | ~mask);
    std::memcpy(
        &plane.data.at(y * plane.stride + x * component.step_bytes + component.offset_bytes), &word,
        format_.depth_bits > 8 ? 2 : 1);
  }

  static std::pair<double, double> as_stored(double across, double down, Orientation orientation) {
    const std::array<std::pair<double, double>, 4> by_turns{
        {{across, down}, {down, 1 - across}, {1 - across, 1 - down}, {1 - down, across}}};
    const auto [u, v] = by_turns.at(orientation.quarter_turns);
    return {orientation.mirrored ? 1 - u : u, v};
  }

  // The frame's top-left corner is (0, 0). Nothing outside the region counts.
  double bilinear(int c, double x, double y, const Rect& region) const {
    const auto locate = [](double position, int shift, bool cosited, int start, int length) {
      const double step = 1 << shift;
      const double index = cosited ? (position - 0.5) / step : position / step - 0.5;
      return std::clamp<double>(index, start >> shift, (start + length - 1) >> shift);
    };
    const Component& component = format_.components[c];
    x = locate(x, component.x_shift, format_.chroma_cosited_x, region.x, region.width);
    y = locate(y, component.y_shift, format_.chroma_cosited_y, region.y, region.height);
    const auto along_row = [&](double row) {
      const int* const samples = &samples_[c].at(static_cast<size_t>(row) * columns(c));
      return std::lerp(samples[static_cast<int>(x)], samples[static_cast<int>(std::ceil(x))],
                       x - std::floor(x));
    };
    return std::lerp(along_row(std::floor(y)), along_row(std::ceil(y)), y - std::floor(y));
  }

  std::array<double, 3> rgb_at(double x, double y, const Rect& region) const {
    const double top = (1 << format_.depth_bits) - 1;
    const double unit = 1 << (format_.depth_bits - 8);
    const auto level = [&](int c) {
      const double value = bilinear(c, x, y, region);
      return format_.full_range ? value / top : (value / unit - 16) / 219;
    };
    const auto difference = [&](int c) {
      return (bilinear(c, x, y, region) - 128 * unit) / (format_.full_range ? top : 224 * unit);
    };
    const auto from_yuv = [&](double kr, double kb) {
      const double red = level(0) + 2 * (1 - kr) * difference(2);
      const double blue = level(0) + 2 * (1 - kb) * difference(1);
      return std::array{red, (level(0) - kr * red - kb * blue) / (1 - kr - kb), blue};
    };
    std::array<double, 3> color{};
    switch (format_.color_model) {
      case ColorModel::rgb: color = {level(0), level(1), level(2)}; break;
      case ColorModel::grey: color.fill(level(0)); break;
      case ColorModel::bt601: color = from_yuv(0.299, 0.114); break;
      case ColorModel::bt709: color = from_yuv(0.2126, 0.0722); break;
      case ColorModel::bt2020: color = from_yuv(0.2627, 0.0593); break;
    }
    for (double& value : color) value = 255 * std::clamp(value, 0.0, 1.0);
    return color;
  }

  PixelFormat format_;
  Size size_;
  std::vector<Bytes> planes_;
  std::array<std::vector<int>, 3> samples_;
};

}  // namespace clnn::test
