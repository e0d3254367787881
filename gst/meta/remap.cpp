#include "gst/meta/remap.h"

#include <cmath>

namespace clnn::gst {
namespace {

float determinant(const Affine& map) {
  return map.across.x * map.down.y - map.across.y * map.down.x;
}

// An uneven stretch makes a parallelogram. The result has its long axis and its area.
void remap(RotatedBox& box, const Affine& map) {
  const Point axis = Affine{map.across, map.down}({std::cos(box.angle), std::sin(box.angle)});
  const float stretch = std::hypot(axis.x, axis.y);
  box = {map(box.centre), box.width * stretch, box.height * std::abs(determinant(map)) / stretch,
         std::atan2(axis.y, axis.x)};
}

template <typename Cell>
void remap(CellGrid<Cell>& mask, const Affine& map) {
  const CellGrid<Cell> old = mask;
  gst::remap(mask.area, map);
  const bool upright = map.across.x > 0 && map.down.y > 0 && map.across.y == 0 && map.down.x == 0;
  if (upright || !mask.cells || !(old.area.area() > 0)) return;

  if (std::abs(map.across.y) > std::abs(map.across.x)) std::swap(mask.size.width, mask.size.height);
  const Affine to_picture = Affine::between(box_of(mask.size), mask.area);
  const Affine back = inverse(map);
  const Affine to_old_cell = Affine::between(old.area, box_of(old.size));
  std::vector<Cell> cells;
  cells.reserve(old.cells->size());
  for (int y = 0; y < mask.size.height; ++y) {
    for (int x = 0; x < mask.size.width; ++x) {
      const Point at = to_old_cell(
          back(to_picture({static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F})));
      const bool inside = at.x >= 0 && at.y >= 0 && at.x < static_cast<float>(old.size.width) &&
                          at.y < static_cast<float>(old.size.height);
      cells.push_back(
          inside
              ? (*old.cells)[static_cast<size_t>(at.y) * old.size.width + static_cast<size_t>(at.x)]
              : Cell{});
    }
  }
  mask.cells = std::make_shared<const std::vector<Cell>>(std::move(cells));
}

void remap(Findings& findings, const Affine& map) {
  for (Segmentation& segmentation : findings.segmentations) remap(segmentation.classes, map);
  for (ValueMap& each : findings.maps) remap(each.values, map);
}

}  // namespace

Affine Affine::between(const Box& from, const Box& to) {
  const float x = (to.right - to.left) / (from.right - from.left);
  const float y = (to.bottom - to.top) / (from.bottom - from.top);
  return {{x, 0}, {0, y}, {to.left - from.left * x, to.top - from.top * y}};
}

Affine inverse(const Affine& map) {
  const float scale = 1 / determinant(map);
  Affine back{.across = {map.down.y * scale, -map.across.y * scale},
              .down = {-map.down.x * scale, map.across.x * scale}};
  back.origin = back({-map.origin.x, -map.origin.y});
  return back;
}

Box box_of(Size picture) { return to_box(Rect{0, 0, picture.width, picture.height}); }

Box box_around(std::span<const Point> points) {
  Box box{points[0].x, points[0].y, points[0].x, points[0].y};
  for (const auto& [x, y] : points) box = enclosing(box, {x, y, x, y});
  return box;
}

RotatedBox turn(const Box& box, float angle) {
  return {{(box.left + box.right) / 2, (box.top + box.bottom) / 2},
          box.right - box.left,
          box.bottom - box.top,
          angle};
}

Box unturned(const RotatedBox& box) {
  return {box.centre.x - box.width / 2, box.centre.y - box.height / 2, box.centre.x + box.width / 2,
          box.centre.y + box.height / 2};
}

void remap(Box& box, const Affine& map) {
  box = box_around(std::array{map({box.left, box.top}), map({box.right, box.top}),
                              map({box.right, box.bottom}), map({box.left, box.bottom})});
}

void remap(Object& object, const Affine& map) {
  remap(object.box, map);
  if (object.detected) remap(*object.detected, map);
  for (TimedBox& earlier : object.track.earlier) remap(earlier.box, map);
  if (object.rotated) remap(*object.rotated, map);
  for (Keypoint& keypoint : object.keypoints) keypoint.at = map(keypoint.at);
  if (object.mask) remap(*object.mask, map);
  remap(object.findings, map);
}

void remap(FrameResults& frame, const Affine& map) {
  remap(frame.findings, map);
  for (ZoneState& zone : frame.zones) {
    for (Point& point : zone.points) point = map(point);
  }
}

void remap(Record& record, const Affine& map, Size picture) {
  for (Entry& entry : record.entries) {
    remap(entry.object, map);
    remap(entry.anchor, map);
  }
  remap(record.frame, map);
  record.picture = picture;
  // GStreamer truncates a region's corner and its size, each by up to a pixel.
  const float stretch =
      std::max(std::hypot(map.across.x, map.across.y), std::hypot(map.down.x, map.down.y));
  record.slack = record.slack * stretch + 2;
}

void resize(Record& record, Size picture) {
  if (record.picture == picture) return;
  remap(record, Affine::between(box_of(record.picture), box_of(picture)), picture);
}

}  // namespace clnn::gst
