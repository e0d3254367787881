#include <gst/analytics/analytics.h>

#include <cmath>

#include "engine/base/text.h"
#include "gst/meta/analytics.h"
#include "gst/meta/findings.h"
#include "gst/meta/remap.h"
#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

using Item = GstAnalyticsMtd;

std::optional<Item> item_at(GstAnalyticsRelationMeta* meta, size_t id, GstAnalyticsMtdType type) {
  Item item;
  const bool found = meta && id < gst_analytics_relation_get_length(meta) &&
                     gst_analytics_relation_meta_get_mtd(meta, id, type, &item);
  return found ? std::optional(item) : std::nullopt;
}

bool related(GstAnalyticsRelationMeta* meta, unsigned from, int types, unsigned to) {
  return (gst_analytics_relation_meta_get_relation(meta, from, to) & types) != 0;
}

// Writers use -1 for none.
std::optional<float> confidence_of(float level) {
  return level >= 0 && std::isfinite(level) ? std::optional(level) : std::nullopt;
}

Box location_of(Item& detection) {
  Rect rect;
  float confidence = 0;
  gst_analytics_od_mtd_get_location(&detection, &rect.x, &rect.y, &rect.width, &rect.height,
                                    &confidence);
  return to_box(rect);
}

Entry read_detection(Item& detection) {
  float confidence = 0;
  gst_analytics_od_mtd_get_confidence_lvl(&detection, &confidence);
  const Box location = location_of(detection);
  Object object{
      .box = location,
      .label = valid_text(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection))),
      .confidence = confidence_of(confidence),
      .region_id = static_cast<int>(detection.id)};
#if GST_CHECK_VERSION(1, 26, 0)
  Rect rect;
  float angle = 0;
  gst_analytics_od_mtd_get_oriented_location(&detection, &rect.x, &rect.y, &rect.width,
                                             &rect.height, &angle, &confidence);
  if (angle != 0 && std::isfinite(angle)) {
    object.rotated = turn(to_box(rect), angle);
    object.box = bounds(*object.rotated);
  }
#endif
  return {.object = std::move(object), .anchor = location, .detection = detection.id};
}

uint64_t track_id_of(Item& track) {
  guint64 id = 0;
  GstClockTime first_seen = 0;
  GstClockTime last_seen = 0;
  gboolean lost = FALSE;
  gst_analytics_tracking_mtd_get_info(&track, &id, &first_seen, &last_seen, &lost);
  return id;
}

std::string class_name(Item& classes, size_t index) {
  return valid_text(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&classes, index)));
}

// Adds the likeliest class as an attribute. `object` is null for a frame.
void read_classes(Item& classes, Findings& findings, Object* object) {
  const size_t count = gst_analytics_cls_mtd_get_length(&classes);
  if (count == 0) return;
  const auto level = [&](size_t index) { return gst_analytics_cls_mtd_get_level(&classes, index); };
  size_t best = 0;
  for (size_t index = 1; index < count; ++index) {
    if (level(index) > level(best)) best = index;
  }
  if (level(best) == 0) {
    // DL Streamer lists a detector's labels at confidence 0, to give each its index.
    if (!object || object->label_id) return;
    const int index = gst_analytics_cls_mtd_get_index_by_quark(
        &classes, g_quark_try_string(object->label.c_str()));
    if (index >= 0) object->label_id = index;
    return;
  }
  Attribute attribute{.name = "classification",
                      .label = class_name(classes, best),
                      .confidence = confidence_of(level(best))};
  // DL Streamer says it in a region's parameter too, and upstream's decoders repeat the box's
  // label.
  const auto same_label = [&](const Attribute& other) { return other.label == attribute.label; };
  if (object && (object->label == attribute.label ||  //
                 std::ranges::any_of(findings.attributes, same_label))) {
    return;
  }
  if (count > 1) attribute.label_id = static_cast<int>(best);
  for (int number = 2; has_attribute(findings, attribute.name); ++number) {
    attribute.name = "classification" + std::to_string(number);
  }
  findings.attributes.push_back(std::move(attribute));
}

#if GST_CHECK_VERSION(1, 26, 0)

// `cell_of` turns a region's id into a cell. Nothing for a mask that is empty or cut short.
template <typename CellOf>
std::optional<Mask> read_mask(Item& segmentation, CellOf cell_of) {
  int x = 0;
  int y = 0;
  guint width = 0;
  guint height = 0;
  const auto image =
      adopt(gst_analytics_segmentation_mtd_get_mask(&segmentation, &x, &y, &width, &height));
  const GstVideoMeta* layout = image ? gst_buffer_get_video_meta(image.get()) : nullptr;
  if (!layout || layout->width == 0 || layout->height == 0 || layout->stride[0] <= 0) return {};
  const size_t depth = layout->format == GST_VIDEO_FORMAT_GRAY8 ? 1 : 2;
  const size_t stride = layout->stride[0];
  const size_t end = layout->offset[0] + stride * (layout->height - 1) + depth * layout->width;
  GstMapInfo map;
  if (end > gst_buffer_get_size(image.get()) || !gst_buffer_map(image.get(), &map, GST_MAP_READ)) {
    return {};
  }
  std::vector<uint8_t> cells;
  cells.reserve(size_t{layout->width} * layout->height);
  for (size_t row = 0; row < layout->height; ++row) {
    for (size_t column = 0; column < layout->width; ++column) {
      const uint8_t* at = map.data + layout->offset[0] + row * stride + column * depth;
      cells.push_back(cell_of(depth == 1 ? *at
                              : layout->format == GST_VIDEO_FORMAT_GRAY16_LE
                                  ? GST_READ_UINT16_LE(at)
                                  : GST_READ_UINT16_BE(at)));
    }
  }
  gst_buffer_unmap(image.get(), &map);
  return Mask{to_box(Rect{x, y, static_cast<int>(width), static_cast<int>(height)}),
              {static_cast<int>(layout->width), static_cast<int>(layout->height)},
              std::make_shared<const std::vector<uint8_t>>(std::move(cells))};
}

// A region's id is its class. Those past 255 become class 0.
void read_segmentation(Item& segmentation, Findings& findings) {
  constexpr unsigned kClasses = 256;
  unsigned highest = 0;
  auto mask = read_mask(segmentation, [&](unsigned id) {
    if (id >= kClasses) id = 0;
    highest = std::max(highest, id);
    return static_cast<uint8_t>(id);
  });
  if (!mask) return;
  std::vector<std::string> labels(highest + 1);
  gpointer state = nullptr;
  Item names;
  if (gst_analytics_relation_meta_get_direct_related(
          segmentation.meta, segmentation.id, GST_ANALYTICS_REL_TYPE_ANY,
          gst_analytics_cls_mtd_get_mtd_type(), &state, &names)) {
    const size_t count = std::min(gst_analytics_segmentation_mtd_get_region_count(&segmentation),
                                  gst_analytics_cls_mtd_get_length(&names));
    for (size_t index = 0; index < count; ++index) {
      const unsigned id = gst_analytics_segmentation_mtd_get_region_id(&segmentation, index);
      if (id >= kClasses) continue;
      if (id >= labels.size()) labels.resize(id + 1);
      labels[id] = class_name(names, index);
    }
  }
  findings.segmentations.push_back(
      {.classes = std::move(*mask),
       .labels = std::make_shared<const std::vector<std::string>>(std::move(labels))});
}

#endif

// `item` is linked with the entry's detection, in either direction.
void read_about_object(Item& item, Entry& entry) {
  const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(&item);
  Object& object = entry.object;
  const bool current = related(item.meta, *entry.detection, GST_ANALYTICS_REL_TYPE_ANY, item.id);
  if (type == gst_analytics_tracking_mtd_get_mtd_type()) {
    if (current || !object.track_id) object.track_id = track_id_of(item);
  } else if (type == gst_analytics_cls_mtd_get_mtd_type()) {
    read_classes(item, object.findings, &object);
#if GST_CHECK_VERSION(1, 26, 0)
  } else if (type == gst_analytics_segmentation_mtd_get_mtd_type()) {
    if (related(item.meta, *entry.detection, GST_ANALYTICS_REL_TYPE_CONTAIN, item.id)) {
      read_segmentation(item, object.findings);
    } else {
      object.mask = read_mask(item, [](unsigned id) { return static_cast<uint8_t>(id != 0); });
    }
#endif
  }
}

// Whether the item says something about another, and so not about the frame.
bool has_owner(Item& item) {
  const size_t length = gst_analytics_relation_get_length(item.meta);
  for (unsigned other = 0; other < length; ++other) {
    if (related(item.meta, other, GST_ANALYTICS_REL_TYPE_ANY, item.id) &&
        !item_at(item.meta, other, gst_analytics_cls_mtd_get_mtd_type())) {
      return true;
    }
  }
  return false;
}

void read_about_frame(Item& item, Findings& findings) {
  if (has_owner(item)) return;
  const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(&item);
  if (type == gst_analytics_cls_mtd_get_mtd_type()) read_classes(item, findings, nullptr);
#if GST_CHECK_VERSION(1, 26, 0)
  if (type == gst_analytics_segmentation_mtd_get_mtd_type()) read_segmentation(item, findings);
#endif
}

void read_parent(GstAnalyticsRelationMeta* meta, Entry& child, const std::vector<Entry>& entries) {
  for (const Entry& parent : entries) {
    if (!parent.detection || &parent == &child) continue;
    if (related(meta, *parent.detection, GST_ANALYTICS_REL_TYPE_CONTAIN, *child.detection) ||
        related(meta, *child.detection, GST_ANALYTICS_REL_TYPE_IS_PART_OF, *parent.detection)) {
      child.object.parent_id = parent.object.region_id;
      return;
    }
  }
}

}  // namespace

size_t analytics_length(GstBuffer* buffer) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  return meta ? gst_analytics_relation_get_length(meta) : 0;
}

std::optional<Box> detection_box(GstBuffer* buffer, unsigned detection) {
  auto item = item_at(gst_buffer_get_analytics_relation_meta(buffer), detection,
                      gst_analytics_od_mtd_get_mtd_type());
  return item ? std::optional(location_of(*item)) : std::nullopt;
}

std::vector<Entry> read_detections(GstBuffer* buffer, size_t first) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  const size_t length = analytics_length(buffer);
  std::vector<Entry> entries;
  for (size_t id = first; id < length; ++id) {
    if (auto item = item_at(meta, id, gst_analytics_od_mtd_get_mtd_type())) {
      entries.push_back(read_detection(*item));
    }
  }
  return entries;
}

void read_relations(GstBuffer* buffer, Record& record) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  const size_t length = analytics_length(buffer);
  for (size_t id = record.analytics_length; id < length; ++id) {
    auto item = item_at(meta, id, GST_ANALYTICS_MTD_TYPE_ANY);
    if (!item) continue;
    bool about_object = false;
    for (Entry& entry : record.entries) {
      if (!entry.detection) continue;
      if (*entry.detection == id) {
        read_parent(meta, entry, record.entries);
      } else if (related(meta, *entry.detection, GST_ANALYTICS_REL_TYPE_ANY, id) ||
                 related(meta, id, GST_ANALYTICS_REL_TYPE_ANY, *entry.detection)) {
        read_about_object(*item, entry);
      } else {
        continue;
      }
      about_object = true;
    }
    if (!about_object) read_about_frame(*item, record.frame.findings);
  }
}

}  // namespace clnn::gst
