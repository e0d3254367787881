#pragma once

#include <span>

#include "engine/vision/placement.h"
#include "gst/meta/record.h"

// Moves results along with a picture that is scaled, cropped, flipped or turned.

namespace clnn::gst {

struct Affine {
  Point across{1, 0};  // What becomes of one step to the right,
  Point down{0, 1};    // of one step down,
  Point origin;        // and of (0, 0).

  // `from` must not be empty.
  static Affine between(const Box& from, const Box& to);

  Point operator()(Point point) const {
    return {origin.x + across.x * point.x + down.x * point.y,
            origin.y + across.y * point.x + down.y * point.y};
  }
};

Affine inverse(const Affine& map);

Box box_of(Size picture);
// The upright box around some points, of which there is at least one.
Box box_around(std::span<const Point> points);
// The box, turned about its centre; and the way back.
RotatedBox turn(const Box& box, float angle = 0);
Box unturned(const RotatedBox& box);

void remap(Box& box, const Affine& map);
void remap(Object& object, const Affine& map);
void remap(FrameResults& frame, const Affine& map);
// `picture` is the new size.
void remap(Record& record, const Affine& map, Size picture);
// Stretches the record's picture to a new size.
void resize(Record& record, Size picture);

}  // namespace clnn::gst
