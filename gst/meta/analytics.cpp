#include "gst/meta/analytics.h"

#include <gst/analytics/analytics.h>

#include <unordered_map>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

std::optional<uint64_t> track_of(GstAnalyticsRelationMeta* meta, guint detection_id) {
  gpointer state = nullptr;
  GstAnalyticsTrackingMtd track;
  if (!gst_analytics_relation_meta_get_direct_related(
          meta, detection_id, GST_ANALYTICS_REL_TYPE_RELATE_TO,
          gst_analytics_tracking_mtd_get_mtd_type(), &state, &track)) {
    return {};
  }
  guint64 id = 0;
  GstClockTime first_seen = 0;
  GstClockTime last_seen = 0;
  gboolean lost = FALSE;
  gst_analytics_tracking_mtd_get_info(&track, &id, &first_seen, &last_seen, &lost);
  return id;
}

Object read_detection(GstAnalyticsODMtd& detection) {
  Rect rect;
  float confidence = 0;
  gst_analytics_od_mtd_get_location(&detection, &rect.x, &rect.y, &rect.width, &rect.height,
                                    &confidence);
  const auto left = static_cast<float>(rect.x);
  const auto top = static_cast<float>(rect.y);
  const GQuark label = gst_analytics_od_mtd_get_obj_type(&detection);
  return {.box = {left, top, left + static_cast<float>(rect.width),
                  top + static_cast<float>(rect.height)},
          .label = label ? g_quark_to_string(label) : "",
          .confidence = confidence >= 0 ? std::optional(confidence) : std::nullopt,
          .track_id = track_of(detection.meta, detection.id),
          .region_id = static_cast<int>(detection.id)};
}

}  // namespace

void attach_analytics(GstBuffer* buffer, std::span<Object> objects) {
  if (objects.empty()) return;
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (!meta) {
    // Its square table of relations is copied each time that it grows.
    GstAnalyticsRelationMetaInitParams room{objects.size() + 1, 128 * objects.size()};
    meta = gst_buffer_add_analytics_relation_meta_full(buffer, &room);
  }
  for (Object& object : objects) {
    const Rect rect = whole_pixels(object.box);
    GstAnalyticsODMtd detection;
    require(gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(object.label.c_str()),
                                                   rect.x, rect.y, rect.width, rect.height,
                                                   object.confidence.value_or(-1), &detection),
            "The frame's analytics metadata cannot hold {} more objects", objects.size());
    object.region_id = static_cast<int>(detection.id);
    GstAnalyticsTrackingMtd track;
    if (object.track_id &&
        gst_analytics_relation_meta_add_tracking_mtd(meta, *object.track_id, 0, &track)) {
      gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id,
                                               track.id);
    }
  }
}

void merge_analytics(GstBuffer* buffer, std::vector<Object>& objects) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (!meta) return;
  std::unordered_map<int, size_t> regions;
  for (size_t i = 0; i < objects.size(); ++i) regions[objects[i].region_id] = i;

  gpointer state = nullptr;
  GstAnalyticsODMtd detection;
  while (gst_analytics_relation_meta_iterate(meta, &state, gst_analytics_od_mtd_get_mtd_type(),
                                             &detection)) {
    Object found = read_detection(detection);
    const auto twin = regions.find(found.region_id);
    if (twin == regions.end() || objects[twin->second].label != found.label) {
      objects.push_back(std::move(found));
      continue;
    }
    Object& region = objects[twin->second];
    if (!region.confidence) region.confidence = found.confidence;
    if (!region.track_id) region.track_id = found.track_id;
  }
}

}  // namespace clnn::gst
