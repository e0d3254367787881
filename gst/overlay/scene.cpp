#include "gst/overlay/scene.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "engine/base/error.h"
#include "engine/base/shape.h"
#include "gst/meta/remap.h"
#include "gst/overlay/rule.h"

namespace clnn::gst {
namespace {

// Patches cost time and memory. This is every pixel of an 8K frame painted 30 times.
constexpr size_t kMaxPatches = size_t{1} << 22;

struct LumaWeights {
  double red;
  double blue;
};

LumaWeights luma_weights(ColorModel model) {
  if (model == ColorModel::bt709) return {0.2126, 0.0722};
  if (model == ColorModel::bt2020) return {0.2627, 0.0593};
  return {0.299, 0.114};
}

// The stored value of each component, alpha last.
std::array<int, 4> encode(Color color, const PixelFormat& format) {
  const int largest = (1 << format.depth_bits) - 1;
  const int unit = 1 << (format.depth_bits - 8);
  const auto rounded = [&](double value) {
    return std::clamp(static_cast<int>(std::lround(value)), 0, largest);
  };
  const auto level = [&](double value) {
    return rounded(format.full_range ? value * largest : (16 + 219 * value) * unit);
  };
  const auto chroma = [&](double value) {
    return rounded(128 * unit + value * (format.full_range ? largest : 224 * unit));
  };

  const double red = color.red / 255.0;
  const double green = color.green / 255.0;
  const double blue = color.blue / 255.0;
  if (format.color_model == ColorModel::rgb) {
    return {level(red), level(green), level(blue), largest};
  }
  const LumaWeights weight = luma_weights(format.color_model);
  const double luma =
      weight.red * red + (1 - weight.red - weight.blue) * green + weight.blue * blue;
  return {level(luma), chroma((blue - luma) / (2 - 2 * weight.blue)),
          chroma((red - luma) / (2 - 2 * weight.red)), largest};
}

// The whole pixels of `limit` that the box touches. Nothing if there are none.
std::optional<Rect> touched(const Box& box, Size limit) {
  const Box inside = intersection(box, box_of(limit));
  if (!std::isfinite(box.left + box.top + box.right + box.bottom) || !(inside.area() > 0))
    return {};
  const auto left = static_cast<int>(inside.left);
  const auto top = static_cast<int>(inside.top);
  return Rect{left, top, static_cast<int>(std::ceil(inside.right)) - left,
              static_cast<int>(std::ceil(inside.bottom)) - top};
}

Rect bounds_of(const int32_t* shape) {
  return {shape[SHAPE_LEFT], shape[SHAPE_TOP], shape[SHAPE_RIGHT] - shape[SHAPE_LEFT],
          shape[SHAPE_BOTTOM] - shape[SHAPE_TOP]};
}

enum class Cover { none, some, all };

// The lowest and the highest of the cells that these pixels read.
std::pair<uint8_t, uint8_t> cell_range(Rule rule, int grid, const Rect& pixels) {
  // A sample of subsampled chroma may have its centre two pixels outside.
  const auto cell = [&](int axis, int pixel) {
    const int count = rule.words[grid + CELLS_COLUMNS + axis];
    const float position = rule.cells_position(grid, axis, static_cast<float>(pixel));
    return static_cast<int>(std::clamp(position - 2, 0.0F, static_cast<float>(count - 1)));
  };
  const ptrdiff_t columns = rule.words[grid + CELLS_COLUMNS];
  const int left = cell(0, pixels.x - 2);
  const ptrdiff_t right = std::min<ptrdiff_t>(cell(0, pixels.x + pixels.width + 2) + 2, columns);
  const int top = cell(1, pixels.y - 2);
  const int bottom =
      std::min(cell(1, pixels.y + pixels.height + 2) + 2, rule.words[grid + CELLS_ROWS]);
  const uint8_t* row = rule.bytes + rule.words[grid + CELLS_BYTES] + top * columns;
  uint8_t least = UINT8_MAX;
  uint8_t most = 0;
  for (int y = top; y < bottom; ++y, row += columns) {
    for (ptrdiff_t x = left; x < right; ++x) {
      least = std::min(least, row[x]);
      most = std::max(most, row[x]);
    }
  }
  return {least, most};
}

Cover cover_of_cells(Rule rule, int shape, const Rect& pixels) {
  const auto [least, most] = cell_range(rule, shape, pixels);
  if (least != most) return Cover::some;
  const int paint = shape + CELLS_PAINTS + least * PAINT_WORDS;
  return std::bit_cast<float>(rule.words[paint + PAINT_OPACITY]) > 0 ? Cover::all : Cover::none;
}

Cover cover_behind_mattes(Rule rule, int shape, const Rect& pixels) {
  Cover cover = Cover::all;
  const int end = rule.words[shape + BEHIND_END_OF_MATTES];
  for (int matte = rule.words[shape + BEHIND_FIRST_MATTE]; matte < end; matte += MATTE_WORDS) {
    const int grid = matte - CELLS_BYTES;
    const auto [least, most] = cell_range(rule, grid, pixels);
    const auto holds = [&](int axis, int edge) {
      return rule.is_on_grid(grid, axis, rule.cells_position(grid, axis, static_cast<float>(edge)));
    };
    if (least == UINT8_MAX && holds(0, pixels.x) && holds(0, pixels.x + pixels.width) &&
        holds(1, pixels.y) && holds(1, pixels.y + pixels.height)) {
      return Cover::none;
    }
    if (most > 0) cover = Cover::some;
  }
  return cover;
}

Cover cover_of(Rule rule, int shape, const Rect& pixels) {
  const int kind = rule.words[shape + SHAPE_KIND];
  if (kind == KIND_STENCIL) return Cover::some;
  if (kind == KIND_CELLS || kind == KIND_LEVELS) return cover_of_cells(rule, shape, pixels);
  if (kind == KIND_PAINT_BEHIND || kind == KIND_BLUR_BEHIND)
    return cover_behind_mattes(rule, shape, pixels);
  constexpr float kReach = 0.71F * TILE_SIDE;  // From a tile's centre to its corner.
  const Point centre = turn(to_box(pixels)).centre;
  const float distance = kind == KIND_BLUR ? rule.box_distance(shape, centre.x, centre.y)
                                           : rule.distance_to(shape, centre.x, centre.y);
  const float fade = kind == KIND_BLUR ? std::bit_cast<float>(rule.words[shape + BOX_STROKE]) : 0;
  return distance < -kReach - fade ? Cover::all : distance < kReach ? Cover::some : Cover::none;
}

// For each column, the bits that any row has and those that all have. A word at a time is quicker.
void fold_rows(std::span<const uint8_t> rows, std::span<uint8_t> any, std::span<uint8_t> all) {
  for (size_t column = 0; column < any.size(); column += sizeof(uint32_t)) {
    uint32_t in_any = 0;
    uint32_t in_all = UINT32_MAX;
    for (size_t at = column; at < rows.size(); at += any.size()) {
      uint32_t word = 0;
      std::memcpy(&word, &rows[at], sizeof word);
      in_any |= word;
      in_all &= word;
    }
    std::memcpy(&any[column], &in_any, sizeof in_any);
    std::memcpy(&all[column], &in_all, sizeof in_all);
  }
}

}  // namespace

Size Scene::grid() const {
  return {1 << format_.components[1].x_shift, 1 << format_.components[1].y_shift};
}

void Scene::append(std::initializer_list<float> values) {
  for (const float value : values) words_.push_back(std::bit_cast<int32_t>(value));
}

void Scene::append(Paint paint) {
  const std::array<int, 4> values = encode(paint.color, format_);
  words_.insert(words_.end(), values.begin(), values.end());
  append({paint.opacity});
}

std::optional<int> Scene::begin(int kind, const Box& bounds, Paint paint) {
  const std::optional<Rect> rect = touched(bounds, picture_);
  if (!rect) return {};
  const auto shape = static_cast<int>(words_.size());
  words_.insert(words_.end(),
                {kind, rect->x, rect->y, rect->x + rect->width, rect->y + rect->height});
  append(paint);
  return shape;
}

std::optional<int> Scene::begin_box(int kind, const RotatedBox& box, float radius, float stroke,
                                    Paint paint) {
  const auto shape = begin(kind, clnn::bounds(box), paint);
  if (shape) {
    append({box.centre.x, box.centre.y, box.width / 2, box.height / 2, std::cos(box.angle),
            std::sin(box.angle), radius, stroke});
  }
  return shape;
}

void Scene::cut_into_patches(int shape) {
  const Rect bounds = bounds_of(&words_[shape]);
  const int right = bounds.x + bounds.width;
  const int bottom = bounds.y + bounds.height;
  const auto columns = static_cast<int>(ceil_div(picture_.width, TILE_SIDE));
  const Rule rule{words_.data(), bytes_.data()};
  for (int row = bounds.y / TILE_SIDE; row * TILE_SIDE < bottom; ++row) {
    for (int column = bounds.x / TILE_SIDE; column * TILE_SIDE < right; ++column) {
      const int x = std::max(column * TILE_SIDE, bounds.x);
      const int y = std::max(row * TILE_SIDE, bounds.y);
      Patch patch{.tile = row * columns + column,
                  .shape = shape,
                  .pixels = {x, y, std::min((column + 1) * TILE_SIDE, right) - x,
                             std::min((row + 1) * TILE_SIDE, bottom) - y}};
      const Cover cover = cover_of(rule, shape, patch.pixels);
      if (cover == Cover::none) continue;
      patch.solid = cover == Cover::all;
      patches_.push_back(patch);
    }
  }
  require(patches_.size() <= kMaxPatches && bytes_.size() <= kMaxElements,
          "The frame has too much to draw. Raise the detector's threshold.");
}

void Scene::fill(const Rect& rect, Paint paint) {
  const size_t first = patches_.size();
  const auto shape = begin_box(KIND_BOX, turn(to_box(rect)), 0, 0, paint);
  if (!shape) return;
  cut_into_patches(*shape);
  for (Patch& patch : std::span(patches_).subspan(first)) patch.solid = true;
}

void Scene::outline(const RotatedBox& box, float stroke, Paint paint) {
  if (const auto shape = begin_box(KIND_BOX, box, 0, stroke, paint)) cut_into_patches(*shape);
}

void Scene::line(Point from, Point to, float width, Paint paint) {
  const RotatedBox box{{(from.x + to.x) / 2, (from.y + to.y) / 2},
                       std::hypot(to.x - from.x, to.y - from.y) + width,
                       width,
                       std::atan2(to.y - from.y, to.x - from.x)};
  if (const auto shape = begin_box(KIND_BOX, box, width / 2, 0, paint)) cut_into_patches(*shape);
}

void Scene::stencil(const Stencil& stencil, int x, int y, Paint paint) {
  stencil_part(stencil, x, y, {x, y, stencil.size.width, stencil.size.height}, paint);
}

void Scene::stencil_part(const Stencil& stencil, int x, int y, const Rect& part, Paint paint) {
  const auto shape = begin(KIND_STENCIL, to_box(part), paint);
  if (!shape) return;
  const Rect bounds = bounds_of(&words_[*shape]);
  words_.push_back(static_cast<int32_t>(bytes_.size()));
  copy_rows(stencil.coverage, stencil.size,
            {bounds.x - x, bounds.y - y, bounds.width, bounds.height});
  cut_into_patches(*shape);
}

// Each row of tiles falls into runs that are empty, solid or mixed.
void Scene::large_stencil(const Stencil& stencil, int x, int y, Paint paint) {
  const auto tile_end = [](int at, int end) {
    return std::min((at / TILE_SIDE + 1) * TILE_SIDE, end);
  };
  const int right = x + stencil.size.width;
  const int bottom = y + stencil.size.height;
  std::vector<uint8_t> any(stencil.size.width);
  std::vector<uint8_t> all(stencil.size.width);
  for (int top = y; top < bottom; top = tile_end(top, bottom)) {
    const int height = tile_end(top, bottom) - top;
    fold_rows(std::span(stencil.coverage).subspan(any.size() * (top - y), any.size() * height), any,
              all);
    const auto cover_from = [&](int left) {
      const int width = tile_end(left, right) - left;
      if (std::ranges::max(std::span(any).subspan(left - x, width)) == 0) return Cover::none;
      return std::ranges::min(std::span(all).subspan(left - x, width)) == UINT8_MAX ? Cover::all
                                                                                    : Cover::some;
    };
    for (int left = x; left < right;) {
      const Cover cover = cover_from(left);
      int end = tile_end(left, right);
      while (end < right && cover_from(end) == cover) end = tile_end(end, right);
      const Rect run{left, top, end - left, height};
      if (cover == Cover::all) fill(run, paint);
      if (cover == Cover::some) stencil_part(stencil, x, y, run, paint);
      left = end;
    }
  }
}

void Scene::copy_rows(std::span<const uint8_t> grid, Size size, const Rect& part) {
  for (size_t row = part.y; row < static_cast<size_t>(part.y) + part.height; ++row) {
    const auto line = grid.subspan(row * size.width + part.x, part.width);
    bytes_.insert(bytes_.end(), line.begin(), line.end());
  }
}

std::optional<Rect> Scene::part_for(const Mask& mask, const Box& shown) {
  if (!mask.cells || !(shown.area() > 0) ||
      std::ssize(*mask.cells) != int64_t{mask.size.width} * mask.size.height) {
    return {};
  }
  const Affine to_cell = Affine::between(mask.area, box_of(mask.size));
  const Point first = to_cell({shown.left, shown.top});
  const Point last = to_cell({shown.right, shown.bottom});
  return touched({first.x - 1, first.y - 1, last.x + 1, last.y + 1}, mask.size);
}

void Scene::append_grid(const Mask& mask, const Rect& part) {
  const Affine to_cell = Affine::between(mask.area, box_of(mask.size));
  words_.insert(words_.end(), {static_cast<int32_t>(bytes_.size()), part.width, part.height});
  append({mask.area.left + static_cast<float>(part.x) / to_cell.across.x,
          mask.area.top + static_cast<float>(part.y) / to_cell.down.y, to_cell.across.x,
          to_cell.down.y});
  copy_rows(*mask.cells, mask.size, part);
}

void Scene::levels(const Mask& levels, const std::array<Paint, 256>& paints) {
  const Box shown = intersection(levels.area, box_of(picture_));
  const auto part = part_for(levels, shown);
  const auto shape = part ? begin(KIND_LEVELS, shown, {}) : std::nullopt;
  if (!part || !shape) return;
  append_grid(levels, *part);
  words_.resize(*shape + CELLS_PAINTS);
  for (const Paint& paint : paints) append(paint);
  cut_into_patches(*shape);
}

void Scene::behind(std::span<const Mask> mattes, std::optional<Color> color) {
  const auto shape = begin(color ? KIND_PAINT_BEHIND : KIND_BLUR_BEHIND, box_of(picture_),
                           {color.value_or(Color{})});
  if (!shape) return;
  words_.resize(*shape + BLUR_COLUMNS);
  if (!color) append_means(*shape, BLUR_BEHIND_CELLS);
  words_[*shape + BEHIND_FIRST_MATTE] = static_cast<int32_t>(words_.size());
  for (const Mask& matte : mattes) {
    if (const auto part = part_for(matte, intersection(matte.area, box_of(picture_))))
      append_grid(matte, *part);
  }
  words_[*shape + BEHIND_END_OF_MATTES] = static_cast<int32_t>(words_.size());
  cut_into_patches(*shape);
}

void Scene::cells(const Mask& mask, const Box& clip, std::span<const Paint> paints, float stroke) {
  const Box shown = intersection(intersection(mask.area, clip), box_of(picture_));
  const auto part = part_for(mask, shown);
  const auto shape = part ? begin(KIND_CELLS, shown, {}) : std::nullopt;
  if (!part || !shape) return;

  const auto start = static_cast<int32_t>(bytes_.size());
  append_grid(mask, *part);
  append({stroke});
  const size_t highest = *std::max_element(bytes_.begin() + start, bytes_.end());
  for (size_t i = 0; i <= highest; ++i) append(i < paints.size() ? paints[i] : Paint{.opacity = 0});
  cut_into_patches(*shape);
}

void Scene::blur(const RotatedBox& box) {
  // It fades outside the box, and from far enough out that the corners are hidden too.
  const float fade = std::max(std::min(box.width, box.height) / 8, 2.0F);
  const float margin = 2 * (fade + 2);
  const auto shape = begin_box(
      KIND_BLUR, {box.centre, box.width + margin, box.height + margin, box.angle}, fade, fade, {});
  if (!shape) return;
  append_means(*shape, BLUR_MOST_CELLS);
  cut_into_patches(*shape);
}

void Scene::append_means(int shape, int most_cells) {
  const Rect bounds = bounds_of(&words_[shape]);
  const int longer = std::max(bounds.width, bounds.height);
  const auto columns = static_cast<int>(ceil_div(int64_t{most_cells} * bounds.width, longer));
  const auto rows = static_cast<int>(ceil_div(int64_t{most_cells} * bounds.height, longer));
  words_.insert(words_.end(), {columns, rows});
  words_.resize(words_.size() + size_t{4} * columns * rows);
  blurs_.push_back(shape);
}

}  // namespace clnn::gst
