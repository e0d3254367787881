#include "gst/overlay/captions.h"

#include <fmt/core.h>

#include <algorithm>

#include "gst/meta/objects.h"
#include "gst/overlay/style.h"

namespace clnn::gst {
namespace {

// Captions avoid only so many things, which keeps a crowded frame cheap.
constexpr size_t kMaxAvoided = 128;

int floor_to(int value, int step) { return value & -step; }
int ceil_to(int value, int step) { return floor_to(value + step - 1, step); }

int64_t overlap(const Rect& a, const Rect& b) {
  const int64_t width = std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x);
  const int64_t height = std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y);
  return width > 0 && height > 0 ? width * height : 0;
}

Color ink_on(Color color) {
  return 3 * color.red + 6 * color.green + color.blue > 1200 ? kDark : kLight;
}

}  // namespace

Rect on_grid(const Box& box, Size grid) {
  const Rect rect = whole_pixels(box);
  const int left = floor_to(rect.x, grid.width);
  const int top = floor_to(rect.y, grid.height);
  return {left, top, ceil_to(rect.x + rect.width, grid.width) - left,
          ceil_to(rect.y + rect.height, grid.height) - top};
}

std::string with_confidence(std::string words, std::optional<float> confidence) {
  if (confidence) words += fmt::format("{}{:.0f}%", words.empty() ? "" : " ", *confidence * 100);
  return words;
}

Size Captions::tab_size(const Stencil& letters) const {
  const Size grid = view_.grid();
  return {ceil_to(letters.size.width + 2 * margin(), grid.width),
          ceil_to(letters.size.height + margin() / 2, grid.height)};
}

void Captions::keep_clear(const Box& box) {
  const Rect rect = whole_pixels(box);
  const bool low = rect.height < 4 * text_.font_size_pixels();
  if (low && taken_.size() < kMaxAvoided / 2) taken_.push_back(rect);
}

// Tries above the box and below it, flush left and flush right; then beside it, then inside.
Rect Captions::free_place(Size tab, const Rect& box) const {
  const Size picture = view_.picture();
  const int last_x = floor_to(std::max(picture.width - tab.width, 0), view_.grid().width);
  const int last_y = floor_to(std::max(picture.height - tab.height, 0), view_.grid().height);
  const int right = box.x + box.width;
  const int above = box.y - tab.height;
  const int below = box.y + box.height;
  Rect best;
  int64_t least_hidden = INT64_MAX;
  for (const auto& [x, y] : {std::pair{box.x, above},
                             {right - tab.width, above},
                             {box.x, below},
                             {right - tab.width, below},
                             {right, box.y},
                             {box.x - tab.width, box.y},
                             {box.x, box.y}}) {
    const Rect place{std::clamp(x, 0, last_x), std::clamp(y, 0, last_y), tab.width, tab.height};
    int64_t hidden = 0;
    for (const Rect& other : taken_) hidden += overlap(place, other);
    if (hidden == 0) return place;
    if (hidden < least_hidden) {
      least_hidden = hidden;
      best = place;
    }
  }
  return best;
}

void Captions::draw(const Rect& tab, const Stencil& letters, Paint paint) {
  if (taken_.size() < kMaxAvoided) taken_.push_back(tab);
  scene_.fill(view_.stored(tab), paint);
  const auto [width, height] = letters.size;
  const Rect line =
      view_.stored(Rect{tab.x + margin(), tab.y + (tab.height - height) / 2, width, height});
  scene_.stencil(view_.stored(letters), line.x, line.y, {ink_on(paint.color)});
}

void Captions::add_beside(const Box& box, const std::string& words, Color color) {
  if (words.empty()) return;
  const Stencil& letters = text_.mask(words);
  draw(free_place(tab_size(letters), on_grid(box, view_.grid())), letters, {color});
}

void Captions::add_to_corner(const std::string& words, Paint paint) {
  if (words.empty() || corner_bottom_ >= view_.picture().height) return;
  const Stencil& letters = text_.mask(words);
  const Size size = tab_size(letters);
  const Rect tab{ceil_to(margin(), view_.grid().width),
                 ceil_to(corner_bottom_ + margin(), view_.grid().height), size.width, size.height};
  corner_bottom_ = tab.y + tab.height;
  draw(tab, letters, paint);
}

}  // namespace clnn::gst
