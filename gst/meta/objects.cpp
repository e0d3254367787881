#include "gst/meta/objects.h"

#include <gst/video/video.h>

#include <cmath>

#include "gst/meta/analytics.h"
#include "gst/meta/region_backup.h"
#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

using RegionMeta = GstVideoRegionOfInterestMeta;

// The names of a region's parameters are DL Streamer's.
constexpr const char* kDetectionParameter = "detection";
constexpr const char* kTrackParameter = "object_id";

std::vector<RegionMeta*> region_metas(GstBuffer* buffer) {
  std::vector<RegionMeta*> metas;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    metas.push_back(reinterpret_cast<RegionMeta*>(meta));
  }
  return metas;
}

std::vector<Object> clipped(std::span<const Object> objects, Size picture) {
  const Box whole{0, 0, static_cast<float>(picture.width), static_cast<float>(picture.height)};
  std::vector<Object> inside;
  for (Object object : objects) {
    object.box = intersection(object.box, whole);
    if (!(object.box.area() > 0)) continue;
    const Rect rect = whole_pixels(object.box);
    if (rect.width > 0 && rect.height > 0) inside.push_back(std::move(object));
  }
  return inside;
}

void attach_region(GstBuffer* buffer, Size picture, const Object& object) {
  const Rect rect = whole_pixels(object.box);
  RegionMeta* meta = gst_buffer_add_video_region_of_interest_meta(
      buffer, object.label.c_str(), rect.x, rect.y, rect.width, rect.height);
  meta->id = object.region_id;
  meta->parent_id = -1;

  const double width = picture.width;
  const double height = picture.height;
  GstStructure* detection =
      gst_structure_new(kDetectionParameter,                              //
                        "x_min", G_TYPE_DOUBLE, object.box.left / width,  //
                        "y_min", G_TYPE_DOUBLE, object.box.top / height,  //
                        "x_max", G_TYPE_DOUBLE, object.box.right / width, "y_max", G_TYPE_DOUBLE,
                        object.box.bottom / height, nullptr);
  if (object.confidence) {
    gst_structure_set(detection, "confidence", G_TYPE_DOUBLE, double{*object.confidence}, nullptr);
  }
  if (object.label_id) {
    gst_structure_set(detection, "label_id", G_TYPE_INT, *object.label_id, nullptr);
  }
  gst_video_region_of_interest_meta_add_param(meta, detection);
  if (object.track_id) {
    gst_video_region_of_interest_meta_add_param(
        meta, gst_structure_new(kTrackParameter, "id", G_TYPE_INT,
                                static_cast<int>(*object.track_id), nullptr));
  }
}

// The parameter's box has fractions of a pixel, but elements that crop or flip a region leave it
// behind. It counts only while it agrees with the region.
Box refined(const Box& region, const GstStructure* detection, Size picture) {
  const auto edge = [&](const char* name, int extent) {
    double fraction = NAN;
    gst_structure_get_double(detection, name, &fraction);
    return static_cast<float>(fraction * extent);
  };
  const Box exact{edge("x_min", picture.width), edge("y_min", picture.height),
                  edge("x_max", picture.width), edge("y_max", picture.height)};
  const bool agrees =
      std::round(exact.left) == region.left && std::round(exact.top) == region.top &&
      std::round(exact.right) == region.right && std::round(exact.bottom) == region.bottom;
  return agrees ? exact : region;
}

Object read_region(RegionMeta* meta, Size picture) {
  // The fields are unsigned, yet writers store negative corners in them.
  const auto left = static_cast<float>(static_cast<int>(meta->x));
  const auto top = static_cast<float>(static_cast<int>(meta->y));
  Object object{
      .box = {left, top, left + static_cast<float>(meta->w), top + static_cast<float>(meta->h)},
      .label = meta->roi_type ? g_quark_to_string(meta->roi_type) : "",
      .region_id = meta->id};
  int number = 0;
  if (const auto* found = gst_video_region_of_interest_meta_get_param(meta, kDetectionParameter)) {
    object.box = refined(object.box, found, picture);
    double confidence = 0;
    if (gst_structure_get_double(found, "confidence", &confidence)) {
      object.confidence = static_cast<float>(confidence);
    }
    if (gst_structure_get_int(found, "label_id", &number)) object.label_id = number;
  }
  const auto* track = gst_video_region_of_interest_meta_get_param(meta, kTrackParameter);
  if (track && gst_structure_get_int(track, "id", &number) && number > 0) object.track_id = number;
  return object;
}

}  // namespace

Rect whole_pixels(const Box& box) {
  const auto nearest = [](float edge) { return static_cast<int>(std::lround(edge)); };
  return {nearest(box.left), nearest(box.top), nearest(box.right) - nearest(box.left),
          nearest(box.bottom) - nearest(box.top)};
}

void attach_objects(GstBuffer* buffer, Size picture, std::span<const Object> objects) {
  std::vector<Object> inside = clipped(objects, picture);
  if constexpr (kHasAnalytics) {
    attach_analytics(buffer, inside);
  } else {
    int next_id = 0;
    for (const RegionMeta* meta : region_metas(buffer)) next_id = std::max(next_id, meta->id + 1);
    for (Object& object : inside) object.region_id = next_id++;
  }
  for (const Object& object : inside) attach_region(buffer, picture, object);
  back_up_regions(buffer, std::move(inside));
}

std::vector<Object> read_objects(GstBuffer* buffer, Size picture) {
  std::vector<Object> objects;
  for (RegionMeta* meta : region_metas(buffer)) objects.push_back(read_region(meta, picture));
  restore_regions(buffer, objects);
  if constexpr (kHasAnalytics) merge_analytics(buffer, objects);
  for (Object& object : objects) {
    object.label = OwnedString(g_utf8_make_valid(object.label.c_str(), -1)).get();
    if (object.confidence && !std::isfinite(*object.confidence)) object.confidence.reset();
  }
  return clipped(objects, picture);
}

}  // namespace clnn::gst
