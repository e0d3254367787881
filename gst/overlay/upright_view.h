#pragma once

#include "gst/meta/remap.h"
#include "gst/overlay/scene.h"

namespace clnn::gst {

// A scene's picture as a player shows it, turned and mirrored as its stream says.
class UprightView {
 public:
  UprightView(const Scene& scene, Orientation orientation);

  Size picture() const { return picture_; }
  // What is on this grid in the view is on the scene's.
  Size grid() const { return grid_; }

  // From the scene to the view,
  Point shown(Point point) const { return to_view_(point); }
  Box shown(const Box& box) const;
  Point shown_direction(Point way) const { return Affine{to_view_.across, to_view_.down}(way); }

  // and back.
  Point stored(Point point) const { return to_scene_(point); }
  Rect stored(const Rect& rect) const;
  Stencil stored(const Stencil& stencil) const;

 private:
  Size picture_;
  Size grid_;
  Affine to_view_;
  Affine to_scene_;
};

}  // namespace clnn::gst
