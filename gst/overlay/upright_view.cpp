#include "gst/overlay/upright_view.h"

#include <array>

#include "engine/base/shape.h"
#include "gst/meta/objects.h"

namespace clnn::gst {
namespace {

Box mapped(const Affine& map, const Box& box) {
  return box_around(std::array{map({box.left, box.top}), map({box.right, box.bottom})});
}

// Moves the origin so that a picture of this size lands with a corner at (0, 0).
Affine anchored(Affine map, Size size) {
  map.origin = {};
  const Box box = mapped(map, box_of(size));
  map.origin = {-box.left, -box.top};
  return map;
}

Size mapped(const Affine& map, Size size) {
  return map.across.x == 0 ? Size{size.height, size.width} : size;
}

}  // namespace

UprightView::UprightView(const Scene& scene, Orientation orientation) {
  Affine turning{.across = {orientation.mirrored ? -1.0F : 1.0F, 0}};
  for (int turn = 0; turn < orientation.quarter_turns; ++turn) {
    turning = {{-turning.across.y, turning.across.x}, {-turning.down.y, turning.down.x}};
  }
  picture_ = mapped(turning, scene.picture());
  grid_ = mapped(turning, scene.grid());
  // An odd size would shift the grid where the view counts from the far edge.
  const Size padded{static_cast<int>(round_up(scene.picture().width, scene.grid().width)),
                    static_cast<int>(round_up(scene.picture().height, scene.grid().height))};
  to_view_ = anchored(turning, padded);
  const Affine back{{turning.across.x, turning.down.x}, {turning.across.y, turning.down.y}};
  to_scene_ = anchored(back, mapped(turning, padded));
}

Box UprightView::shown(const Box& box) const { return mapped(to_view_, box); }

Rect UprightView::stored(const Rect& rect) const {
  return whole_pixels(mapped(to_scene_, to_box(rect)));
}

Stencil UprightView::stored(const Stencil& stencil) const {
  if (to_scene_.across.x > 0 && to_scene_.down.y > 0) return stencil;
  const Affine map = anchored(to_scene_, stencil.size);
  Stencil rotated{mapped(map, stencil.size), std::vector<uint8_t>(stencil.coverage.size())};
  auto from = stencil.coverage.begin();
  for (int y = 0; y < stencil.size.height; ++y) {
    for (int x = 0; x < stencil.size.width; ++x) {
      const Point to = map({static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F});
      rotated.coverage[static_cast<size_t>(to.y) * rotated.size.width + static_cast<size_t>(to.x)] =
          *from++;
    }
  }
  return rotated;
}

}  // namespace clnn::gst
