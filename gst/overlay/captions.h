#pragma once

#include <string>
#include <vector>

#include "gst/overlay/scene.h"
#include "gst/overlay/text_masks.h"
#include "gst/overlay/upright_view.h"

namespace clnn::gst {

// The box, grown to the chroma grid.
Rect on_grid(const Box& box, Size grid);

// Writes lines of text on tabs, each where it hides the least of those before it. Boxes,
// sides and corners are those of the view.
class Captions {
 public:
  Captions(Scene& scene, const UprightView& view, TextMasks& text)
      : scene_(scene), view_(view), text_(text) {}

  const UprightView& view() const { return view_; }

  // Later captions avoid the box if one could hide much of it, as of a line of text.
  void keep_clear(const Box& box);
  void add_beside(const Box& box, const std::string& words, Color color);
  // Below the last of these, in the top left corner.
  void add_to_corner(const std::string& words, Paint paint);

 private:
  Size tab_size(const Stencil& letters) const;
  Rect free_place(Size tab, const Rect& box) const;
  void draw(const Rect& tab, const Stencil& letters, Paint paint);
  int margin() const { return (text_.font_size_pixels() + 2) / 3; }

  Scene& scene_;
  UprightView view_;
  TextMasks& text_;
  std::vector<Rect> taken_;
  int corner_bottom_ = 0;
};

// Such as "car 90%".
std::string with_confidence(std::string words, std::optional<float> confidence);

}  // namespace clnn::gst
