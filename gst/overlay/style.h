#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "gst/meta/results.h"

namespace clnn::gst {

// What to draw, and how large. Sizes are in pixels.
struct Style {
  int line_width = 2;
  bool boxes = true;
  bool confidence = true;
  bool keypoints = true;
  float mask_opacity = 0;
  std::vector<std::string> blurred_labels;

  bool blurs(const std::string& label) const {
    return std::ranges::any_of(
        blurred_labels, [&](const std::string& each) { return each == "*" || each == label; });
  }
};

constexpr Color kDark{16, 16, 16};
constexpr Color kLight{255, 255, 255};

// All light, so that dark text can be read on each.
constexpr Color palette_color(uint64_t number) {
  constexpr std::array<Color, 10> kPalette{{{46, 230, 140},
                                            {255, 140, 200},
                                            {255, 200, 40},
                                            {170, 160, 255},
                                            {255, 150, 70},
                                            {70, 200, 255},
                                            {190, 235, 60},
                                            {255, 120, 120},
                                            {90, 235, 225},
                                            {230, 150, 255}}};
  return kPalette[number % kPalette.size()];
}

}  // namespace clnn::gst
