#include "gst/overlay/object_drawing.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "engine/base/shape.h"
#include "gst/meta/remap.h"
#include "gst/overlay/frame_drawing.h"

namespace clnn::gst {
namespace {

constexpr float kLeastKeypointConfidence = 0.3F;

void draw_box(Scene& scene, const Object& object, int line_width) {
  const Paint paint{object_color(object)};
  if (object.rotated) return scene.outline(*object.rotated, static_cast<float>(line_width), paint);
  const Size grid = scene.grid();
  const Rect box = on_grid(object.box, grid);
  const int side = std::min(static_cast<int>(round_up(line_width, grid.width)), box.width);
  const int cap = std::min(static_cast<int>(round_up(line_width, grid.height)), box.height);
  scene.fill({box.x, box.y, box.width, cap}, paint);
  scene.fill({box.x, box.y + box.height - cap, box.width, cap}, paint);
  scene.fill({box.x, box.y, side, box.height}, paint);
  scene.fill({box.x + box.width - side, box.y, side, box.height}, paint);
}

void draw_keypoints(Scene& scene, const Object& object, int line_width) {
  const std::vector<Keypoint>& points = object.keypoints;
  const auto seen = [&](int index) {
    return index >= 0 && index < std::ssize(points) &&
           points[index].confidence >= kLeastKeypointConfidence;
  };
  // Thinner on a small object, which they would bury.
  const float extent = std::sqrt(object.box.area());
  const float width = std::min(static_cast<float>(line_width), std::max(extent / 40, 1.0F));
  const Paint paint{object_color(object)};
  if (object.skeleton) {
    for (const auto& [from, to] : object.skeleton->edges) {
      if (seen(from) && seen(to)) scene.line(points[from].at, points[to].at, 1.25F * width, paint);
    }
  }
  for (int index = 0; index < std::ssize(points); ++index) {
    if (!seen(index)) continue;
    scene.line(points[index].at, points[index].at, 3.5F * width, paint);
    scene.line(points[index].at, points[index].at, 2 * width, {kLight});
  }
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string caption(const Object& object, const Style& style) {
  constexpr float kKilometresPerHour = 3.6F;
  std::string words = object.track.steady_label.empty() ? object.label : object.track.steady_label;
  if (object.track_id) words += fmt::format("{}#{}", words.empty() ? "" : " ", *object.track_id);
  if (style.confidence) words = with_confidence(std::move(words), object.confidence);
  for (const Attribute& attribute : object.findings.attributes) {
    if (!attribute.label.empty()) words += (words.empty() ? "" : " · ") + attribute.label;
  }
  for (const ZoneVisit& visit : object.zones) {
    if (visit.dwell) words += " · " + duration_text(visit.dwell->seconds);
  }
  if (object.ground && object.ground->speed_mps) {
    words += fmt::format(" · {:.0f} km/h", *object.ground->speed_mps * kKilometresPerHour);
  }
  return words;
}

// The upright box around a turned one has empty corners, so the caption goes to its highest one.
Box caption_anchor(const Object& object, const UprightView& view) {
  const Box box = view.shown(object.box);
  if (!object.rotated) return box;
  auto corners = object.rotated->corners();
  for (Point& corner : corners) corner = view.shown(corner);
  const Point top = *std::ranges::min_element(corners, {}, &Point::y);
  const bool level = std::ranges::count_if(corners, [&](Point corner) {
                       return corner.y - top.y < object.rotated->height / 2;
                     }) > 1;
  const bool inside = top.x >= 0 && top.x < static_cast<float>(view.picture().width);
  return level || !inside ? box : Box{top.x, box.top, top.x, box.bottom};
}

}  // namespace

Color object_color(const Object& object) {
  if (object.track_id) return palette_color(*object.track_id);
  return palette_color(object.label_id ? *object.label_id : g_str_hash(object.label.c_str()));
}

std::vector<Object> take_blurred(std::vector<Object>& objects, const Style& style) {
  std::vector<Object> blurred;
  std::unordered_set<int> hidden;
  for (const Object& object : objects) {
    if (style.blurs(object.label)) {
      blurred.push_back(object);
      hidden.insert(object.region_id);
    } else if (object.parent_id && hidden.contains(*object.parent_id)) {
      hidden.insert(object.region_id);
    }
  }
  std::erase_if(objects, [&](const Object& object) { return hidden.contains(object.region_id); });
  return blurred;
}

void draw_objects(Scene& scene, std::span<const Object> objects, const Trails& trails,
                  const Style& style) {
  const auto width = static_cast<float>(style.line_width);
  for (const Object& object : objects) {
    draw_segmentations(scene, object.findings, style);
    if (!object.mask || style.mask_opacity == 0) continue;
    const std::array paints{Paint{.opacity = 0}, Paint{object_color(object), style.mask_opacity}};
    scene.cells(*object.mask, object.box, paints, width);
  }
  for (const Object& object : objects) {
    if (object.track_id) trails.draw(scene, *object.track_id, width, object_color(object));
  }
  for (const Object& object : objects) {
    if (style.boxes) draw_box(scene, object, style.line_width);
    if (style.keypoints) draw_keypoints(scene, object, style.line_width);
  }
}

void caption_objects(Captions& captions, std::span<const Object> objects, const Style& style) {
  const UprightView& view = captions.view();
  for (const Object& object : objects) captions.keep_clear(view.shown(object.box));
  for (const Object& object : objects) {
    captions.add_beside(caption_anchor(object, view), caption(object, style), object_color(object));
  }
}

}  // namespace clnn::gst
