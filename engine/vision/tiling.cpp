// GCC 15 sees uninitialised reads where a sort moves an empty std::optional.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

#include "engine/vision/tiling.h"

#include <algorithm>

#include "engine/vision/placement.h"
#include "engine/vision/suppression.h"

namespace clnn {
namespace {

// Views of one object differ more between tiles than its boxes do within one.
constexpr float kSameObjectOverlap = 0.5F;
// A box this near to a tile's edge, as a fraction of the tile, may go on past it.
constexpr float kEdgeMargin = 0.01F;

std::vector<int> tile_starts(int start, int length, int tile, float overlap) {
  const int spare = length - tile;
  const float step = std::max(static_cast<float>(tile) * (1 - overlap), 1.0F);
  const auto steps = static_cast<int>(std::ceil(static_cast<float>(spare) / step));
  std::vector<int> starts{start};
  for (int64_t i = 1; i <= steps; ++i)
    starts.push_back(start + static_cast<int>(spare * i / steps));
  return starts;
}

struct View {
  Detection detection;
  size_t tile = 0;
  bool cut = false;
};

bool is_cut(const Box& box, const Box& tile, const Box& region) {
  const float margin = kEdgeMargin * std::max(tile.right - tile.left, tile.bottom - tile.top);
  return (tile.left > region.left && box.left < tile.left + margin) ||
         (tile.top > region.top && box.top < tile.top + margin) ||
         (tile.right < region.right && box.right > tile.right - margin) ||
         (tile.bottom < region.bottom && box.bottom > tile.bottom - margin);
}

}  // namespace

std::vector<Rect> cut_into_tiles(const Rect& region, Size tile, float overlap) {
  tile = {std::min(tile.width, region.width), std::min(tile.height, region.height)};
  std::vector<Rect> tiles{region};
  if (tile == Size{region.width, region.height}) return tiles;
  for (const int y : tile_starts(region.y, region.height, tile.height, overlap)) {
    for (const int x : tile_starts(region.x, region.width, tile.width, overlap))
      tiles.push_back({x, y, tile.width, tile.height});
  }
  return tiles;
}

std::vector<Detection> merge_tiles(std::span<const Rect> tiles,
                                   std::vector<std::vector<Detection>> found, bool across_classes) {
  std::vector<View> views;
  for (size_t tile = 0; tile < tiles.size(); ++tile) {
    for (Detection& detection : found[tile]) {
      const bool cut = is_cut(detection.box, to_box(tiles[tile]), to_box(tiles[0]));
      views.push_back({std::move(detection), tile, cut});
    }
  }
  std::stable_sort(views.begin(), views.end(), [](const View& a, const View& b) {
    return std::pair(!a.cut, a.detection.score) > std::pair(!b.cut, b.detection.score);
  });

  std::vector<View> kept;
  for (View& view : views) {
    const Box& box = view.detection.box;
    const auto twin = std::find_if(kept.begin(), kept.end(), [&](const View& better) {
      if (better.tile == view.tile ||
          !(across_classes || better.detection.class_index == view.detection.class_index)) {
        return false;
      }
      // Parts are compared where both tiles could see them.
      Box seen = to_box(tiles[view.cut ? view.tile : 0]);
      if (better.cut) seen = intersection(seen, to_box(tiles[better.tile]));
      return intersection_over_union(intersection(better.detection.box, seen),
                                     intersection(box, seen)) > kSameObjectOverlap ||
             (view.cut && intersection(better.detection.box, box).area() > 0.9F * box.area());
    });
    if (twin == kept.end()) {
      if (kept.size() < kMaxObjects) kept.push_back(std::move(view));
    } else if (twin->cut && !twin->detection.rotated) {
      twin->detection.box = enclosing(twin->detection.box, box);
    }
  }

  std::vector<Detection> merged;
  merged.reserve(kept.size());
  for (View& view : kept) merged.push_back(std::move(view.detection));
  std::stable_sort(merged.begin(), merged.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  return merged;
}

}  // namespace clnn
