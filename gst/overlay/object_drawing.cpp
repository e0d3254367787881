#include "gst/overlay/object_drawing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace clnn::gst {
namespace {

// All light, so that one dark ink can be read on each.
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
constexpr Color kInk{16, 16, 16};

// Captions avoid only so many others, which keeps a crowded frame cheap.
constexpr size_t kMaxAvoidedCaptions = 64;

int round_down(int value, int step) { return value / step * step; }
int round_up(int value, int step) { return round_down(value + step - 1, step); }

Rect on_grid(const Box& box, Size grid) {
  const Rect rect = whole_pixels(box);
  const int left = round_down(rect.x, grid.width);
  const int top = round_down(rect.y, grid.height);
  return {left, top, round_up(rect.x + rect.width, grid.width) - left,
          round_up(rect.y + rect.height, grid.height) - top};
}

std::string caption(const Object& object) {
  std::string text = object.label;
  if (object.track_id) text += fmt::format(" #{}", *object.track_id);
  if (object.confidence) text += fmt::format(" {:.0f}%", *object.confidence * 100);
  return text.erase(0, text.find_first_not_of(' '));
}

int64_t overlap(const Rect& a, const Rect& b) {
  const int64_t width = std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x);
  const int64_t height = std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y);
  return width > 0 && height > 0 ? width * height : 0;
}

// Tries above the box, then below it, then just inside; each flush left, then flush right.
Rect place_tab(Size tab, const Rect& box, Size picture, Size grid, std::span<const Rect> taken) {
  const int last_x = round_down(std::max(picture.width - tab.width, 0), grid.width);
  const int last_y = round_down(std::max(picture.height - tab.height, 0), grid.height);
  Rect best;
  int64_t least_hidden = INT64_MAX;
  for (const int y : {box.y - tab.height, box.y + box.height, box.y}) {
    for (const int x : {box.x, box.x + box.width - tab.width}) {
      const Rect place{std::clamp(x, 0, last_x), std::clamp(y, 0, last_y), tab.width, tab.height};
      int64_t hidden = 0;
      for (const Rect& other : taken) hidden += overlap(place, other);
      if (hidden == 0) return place;
      if (hidden < least_hidden) {
        least_hidden = hidden;
        best = place;
      }
    }
  }
  return best;
}

}  // namespace

Color object_color(const Object& object) {
  if (object.track_id) return kPalette[*object.track_id % kPalette.size()];
  const guint key = object.label_id ? *object.label_id : g_str_hash(object.label.c_str());
  return kPalette[key % kPalette.size()];
}

void draw_boxes(Canvas& canvas, std::span<const Object> objects, int line_width) {
  const Size grid = canvas.grid();
  for (const Object& object : objects) {
    const Rect box = on_grid(object.box, grid);
    const int side = std::min(round_up(line_width, grid.width), box.width);
    const int cap = std::min(round_up(line_width, grid.height), box.height);
    const Color color = object_color(object);
    canvas.fill({box.x, box.y, box.width, cap}, color);
    canvas.fill({box.x, box.y + box.height - cap, box.width, cap}, color);
    canvas.fill({box.x, box.y, side, box.height}, color);
    canvas.fill({box.x + box.width - side, box.y, side, box.height}, color);
  }
}

void draw_captions(Canvas& canvas, Size picture, std::span<const Object> objects, TextMasks& text) {
  const Size grid = canvas.grid();
  const int margin = (text.font_size_pixels() + 2) / 4;
  std::vector<Rect> taken;
  for (const Object& object : objects) {
    const std::string words = caption(object);
    if (words.empty()) continue;
    const Stencil& mask = text.mask(words);
    const Size size{round_up(mask.size.width + 2 * margin, grid.width),
                    round_up(mask.size.height + margin / 2, grid.height)};
    const Rect tab = place_tab(size, on_grid(object.box, grid), picture, grid, taken);
    if (taken.size() < kMaxAvoidedCaptions) taken.push_back(tab);
    canvas.fill(tab, object_color(object));
    canvas.blend(mask, tab.x + margin, tab.y + (tab.height - mask.size.height) / 2, kInk);
  }
}

}  // namespace clnn::gst
