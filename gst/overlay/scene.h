#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "clnn/frame.hpp"
#include "gst/meta/results.h"

namespace clnn::gst {

// How much of each pixel a shape covers, from 0 to 255, row by row.
struct Stencil {
  Size size;
  std::vector<uint8_t> coverage;
};

struct Paint {
  Color color;
  float opacity = 1;
};

// The part of a shape that lies in one tile of the picture.
struct Patch {
  int tile = 0;        // Counted row by row.
  int shape = 0;       // Its first word.
  bool solid = false;  // No edge of the shape passes through.
  Rect pixels;
};

// The shapes to paint on one picture, in order, as kernels/portable/overlay_rule.h reads them.
// Coordinates are the picture's; shapes may reach beyond it, and those not finite are left out.
class Scene {
 public:
  Scene(Size picture, const PixelFormat& format) : picture_(picture), format_(format) {}

  Size picture() const { return picture_; }
  // The pixels that share one chroma sample. Shapes on this grid have no colour fringes.
  Size grid() const;

  void fill(const Rect& rect, Paint paint);
  // The stroke lies inside the box.
  void outline(const RotatedBox& box, float stroke, Paint paint);
  // With round ends. From a point to itself, it is a disc.
  void line(Point from, Point to, float width, Paint paint);
  void stencil(const Stencil& stencil, int x, int y, Paint paint);
  // Quicker for one that is mostly empty or solid. Its corner must not lie above the picture or to
  // its left, and its width is a multiple of 4.
  void large_stencil(const Stencil& stencil, int x, int y, Paint paint);
  // The part of the mask inside `clip`. Class i gets paints[i], or else nothing, and an opaque
  // edge.
  void cells(const Mask& mask, const Box& clip, std::span<const Paint> paints, float stroke);
  // The levels are interpolated between the cells, and level i gets paints[i].
  void levels(const Mask& levels, const std::array<Paint, 256>& paints);
  // Fills the picture with the colour, or else blurs it, but for the subjects of the mattes, whose
  // cells are alpha.
  void behind(std::span<const Mask> mattes, std::optional<Color> color);
  // Leaves only a few mean colours of all that is in the box.
  void blur(const RotatedBox& box);

  bool empty() const { return patches_.empty(); }
  const std::vector<Patch>& patches() const { return patches_; }
  const std::vector<int>& blurs() const { return blurs_; }
  std::vector<int32_t>& words() { return words_; }
  const std::vector<uint8_t>& bytes() const { return bytes_; }

 private:
  // Writes the words that all shapes have. Nothing if the shape lies outside the picture.
  std::optional<int> begin(int kind, const Box& bounds, Paint paint);
  void append(Paint paint);
  void append(std::initializer_list<float> values);
  std::optional<int> begin_box(int kind, const RotatedBox& box, float radius, float stroke,
                               Paint paint);
  void stencil_part(const Stencil& stencil, int x, int y, const Rect& part, Paint paint);
  // The cells that `shown` needs. Nothing if there are none, or the mask is damaged.
  static std::optional<Rect> part_for(const Mask& mask, const Box& shown);
  void append_grid(const Mask& mask, const Rect& part);
  void append_means(int shape, int most_cells);
  void copy_rows(std::span<const uint8_t> grid, Size size, const Rect& part);
  void cut_into_patches(int shape);

  Size picture_;
  PixelFormat format_;
  std::vector<int32_t> words_;
  std::vector<uint8_t> bytes_;
  std::vector<Patch> patches_;
  std::vector<int> blurs_;
};

}  // namespace clnn::gst
