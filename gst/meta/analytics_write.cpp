#include <gst/analytics/analytics.h>
#include <gst/video/video.h>

#include <cmath>
#include <numeric>

#include "engine/base/error.h"
#include "gst/meta/analytics.h"
#include "gst/meta/findings.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"

namespace clnn::gst {
namespace {

using Item = GstAnalyticsMtd;
using Relations = GstAnalyticsRelationMeta;

constexpr float kNoConfidence = -1;

Relations* relations_of(GstBuffer* buffer, size_t expected_items = 0) {
  // Its square table is copied each time that it grows, which it does by the first size.
  const size_t items = std::max<size_t>(expected_items, 64);
  GstAnalyticsRelationMetaInitParams room{items, 64 * items};
  return gst_buffer_add_analytics_relation_meta_full(buffer, &room);
}

void check_added(bool added) { require(added, "The frame's analytics metadata is full"); }

void relate(Relations* meta, unsigned from, GstAnalyticsRelTypes type, unsigned to) {
  gst_analytics_relation_meta_set_relation(meta, type, from, to);
}

void contain(Relations* meta, unsigned whole, unsigned part) {
  relate(meta, whole, GST_ANALYTICS_REL_TYPE_CONTAIN, part);
  relate(meta, part, GST_ANALYTICS_REL_TYPE_IS_PART_OF, whole);
}

// An item cannot be removed or changed, only cut off from its detection.
template <typename Predicate>
void unlink(Relations* meta, unsigned detection, GstAnalyticsMtdType type, Predicate outdated) {
  gpointer state = nullptr;
  Item item;
  while (gst_analytics_relation_meta_get_direct_related(meta, detection, GST_ANALYTICS_REL_TYPE_ANY,
                                                        type, &state, &item)) {
    if (outdated(item)) relate(meta, detection, GST_ANALYTICS_REL_TYPE_NONE, item.id);
  }
}

unsigned add_detection(Relations* meta, const Object& object) {
  const GQuark label = g_quark_from_string(object.label.c_str());
  const float confidence = object.confidence.value_or(kNoConfidence);
  Item item;
#if GST_CHECK_VERSION(1, 26, 0)
  if (const auto& rotated = object.rotated) {
    const Rect rect = whole_pixels(unturned(*rotated));
    check_added(gst_analytics_relation_meta_add_oriented_od_mtd(
        meta, label, rect.x, rect.y, rect.width, rect.height, rotated->angle, confidence, &item));
    return item.id;
  }
#endif
  const Rect rect = whole_pixels(object.box);
  check_added(gst_analytics_relation_meta_add_od_mtd(meta, label, rect.x, rect.y, rect.width,
                                                     rect.height, confidence, &item));
  return item.id;
}

#if GST_CHECK_VERSION(1, 26, 0)

// A buffer that shows `bytes` and keeps their owner alive.
GstBuffer* wrap(std::shared_ptr<const void> owner, std::span<const std::byte> bytes) {
  if (bytes.empty()) return gst_buffer_new();
  return gst_buffer_new_wrapped_full(
      GST_MEMORY_FLAG_READONLY, const_cast<std::byte*>(bytes.data()), bytes.size(), 0, bytes.size(),
      new auto(std::move(owner)),
      [](gpointer kept) { delete static_cast<std::shared_ptr<const void>*>(kept); });
}

// Only the part inside the picture, because segmentationoverlay would squeeze the rest in.
std::optional<unsigned> add_mask(Relations* meta, Size picture, const Mask& mask,
                                 GstSegmentationType type, size_t region_count) {
  const Box visible = intersection(mask.area, box_of(picture));
  if (!mask.cells || !(visible.area() > 0)) return {};
  const Affine to_cell = Affine::between(mask.area, box_of(mask.size));
  const Rect cells = whole_pixels(box_around(
      std::array{to_cell({visible.left, visible.top}), to_cell({visible.right, visible.bottom})}));
  const Rect place = whole_pixels(visible);
  if (std::min({cells.width, cells.height, place.width, place.height}) <= 0) return {};

  const size_t first = static_cast<size_t>(cells.y) * mask.size.width + cells.x;
  GstBuffer* image = wrap(mask.cells, std::as_bytes(std::span(*mask.cells).subspan(first)));
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{mask.size.width};
  gst_buffer_add_video_meta_full(image, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8,
                                 cells.width, cells.height, 1, offsets.data(), strides.data());
  std::vector<guint> ids(region_count);
  std::iota(ids.begin(), ids.end(), 0);
  Item item;
  check_added(gst_analytics_relation_meta_add_segmentation_mtd(meta, image, type, ids.size(),
                                                               ids.data(), place.x, place.y,
                                                               place.width, place.height, &item));
  return item.id;
}

std::optional<unsigned> add_segmentation(Relations* meta, Size picture, const Segmentation& found) {
  if (!found.labels || found.labels->empty()) return {};
  const size_t count = found.labels->size();
  const auto mask = add_mask(meta, picture, found.classes, GST_SEGMENTATION_TYPE_SEMANTIC, count);
  if (!mask) return {};
  std::vector<float> levels(count, kNoConfidence);
  std::vector<GQuark> names;
  names.reserve(count);
  for (const std::string& label : *found.labels)
    names.push_back(g_quark_from_string(label.c_str()));
  Item classes;
  check_added(
      gst_analytics_relation_meta_add_cls_mtd(meta, count, levels.data(), names.data(), &classes));
  relate(meta, *mask, GST_ANALYTICS_REL_TYPE_N_TO_N, classes.id);
  return mask;
}

GstTensor* make_tensor(const RawTensor& tensor) {
  const HostTensor& value = *tensor.value;
  const bool real = value.numeric() == Numeric::real;
  GstTensor* made = gst_tensor_alloc(value.shape().size());
  made->id = g_quark_from_string(tensor.id.c_str());
  made->layout = GST_TENSOR_LAYOUT_CONTIGUOUS;
  made->data_type = real ? GST_TENSOR_DATA_TYPE_FLOAT32 : GST_TENSOR_DATA_TYPE_INT64;
  made->data = wrap(tensor.value, real ? std::as_bytes(std::span(value.reals()))
                                       : std::as_bytes(std::span(value.integers())));
  made->dims_order = is_called_column_major(tensor.id) ? GST_TENSOR_DIM_ORDER_COL_MAJOR
                                                       : GST_TENSOR_DIM_ORDER_ROW_MAJOR;
  std::ranges::copy(value.shape(), made->dims);
  return made;
}

// One GstTensorMeta for each model, in place of those that held `old`.
void replace_tensors(GstBuffer* buffer, const std::vector<RawTensor>& old,
                     const std::vector<RawTensor>& tensors) {
  for (const RawTensor& tensor : old) {
    gpointer state = nullptr;
    while (GstMeta* meta =
               gst_buffer_iterate_meta_filtered(buffer, &state, GST_TENSOR_META_API_TYPE)) {
      if (gst_tensor_meta_get_index_from_id(reinterpret_cast<GstTensorMeta*>(meta),
                                            g_quark_from_string(tensor.id.c_str())) >= 0) {
        gst_buffer_remove_meta(buffer, meta);
        break;
      }
    }
  }
  for (auto first = tensors.begin(); first != tensors.end();) {
    const auto last = std::find_if(
        first, tensors.end(), [&](const RawTensor& other) { return other.model != first->model; });
    const auto count = static_cast<guint>(last - first);
    auto** made = g_new(GstTensor*, count);
    std::transform(first, last, made, make_tensor);
    // In 1.26 gst_buffer_add_tensor_meta() would give that of another model.
    GstMeta* meta = gst_buffer_add_meta(buffer, GST_TENSOR_META_INFO, nullptr);
    gst_tensor_meta_set(reinterpret_cast<GstTensorMeta*>(meta), count, made);
    first = last;
  }
}

#endif

// Returns the new items. Texts get none: a class's name is a GQuark, which is never freed.
std::vector<unsigned> add_findings(GstBuffer* buffer, [[maybe_unused]] Size picture,
                                   const Findings& old, const Findings& findings) {
  std::vector<unsigned> added;
  for (const Attribute& attribute : findings.attributes) {
    if (!attribute.label_id || holds(old, attribute)) continue;
    Item item;
    check_added(gst_analytics_relation_meta_add_one_cls_mtd(
        relations_of(buffer), attribute.confidence.value_or(kNoConfidence),
        g_quark_from_string(attribute.label.c_str()), &item));
    added.push_back(item.id);
  }
#if GST_CHECK_VERSION(1, 26, 0)
  for (const Segmentation& segmentation : findings.segmentations) {
    if (holds(old, segmentation)) continue;
    if (const auto id = add_segmentation(relations_of(buffer), picture, segmentation)) {
      added.push_back(*id);
    }
  }
#endif
  return added;
}

}  // namespace

// GStreamer 1.28.1 drops every detection from a plain copy, but keeps them when it scales.
void mend_analytics(GstBuffer* original, GstBuffer* copy) {
  const size_t length = analytics_length(original);
  unsigned first = 0;
  while (first < length && !detection_box(original, first)) ++first;
  Relations* damaged = gst_buffer_get_analytics_relation_meta(copy);
  if (first == length || !damaged || detection_box(copy, first)) return;

  gst_buffer_remove_meta(copy, reinterpret_cast<GstMeta*>(damaged));
  GstVideoInfo any_size;
  gst_video_info_set_format(&any_size, GST_VIDEO_FORMAT_GRAY8, 1, 1);
  GstVideoMetaTransform unchanged{&any_size, &any_size};
  auto* intact = reinterpret_cast<GstMeta*>(gst_buffer_get_analytics_relation_meta(original));
  intact->info->transform_func(copy, intact, original, gst_video_meta_transform_scale_get_quark(),
                               &unchanged);
}

void attach_detections(GstBuffer* buffer, std::span<Entry> entries) {
  Relations* meta = relations_of(buffer, entries.size());
  for (Entry& entry : entries) entry.detection = add_detection(meta, entry.object);
}

void relate_to_parent(GstBuffer* buffer, unsigned detection, unsigned parent) {
  contain(relations_of(buffer), parent, detection);
}

void update_detection(GstBuffer* buffer, Size picture, unsigned detection, const Object& old,
                      const Object& object) {
  Relations* meta = relations_of(buffer);
  if (object.track_id != old.track_id) {
    if (old.track_id) {
      unlink(meta, detection, gst_analytics_tracking_mtd_get_mtd_type(),
             [](Item&) { return true; });
    }
    if (object.track_id) {
      Item track;
      check_added(gst_analytics_relation_meta_add_tracking_mtd(meta, *object.track_id, 0, &track));
      relate(meta, detection, GST_ANALYTICS_REL_TYPE_RELATE_TO, track.id);
    }
  }
  for (const Attribute& attribute : old.findings.attributes) {
    if (holds(object.findings, attribute)) continue;
    unlink(meta, detection, gst_analytics_cls_mtd_get_mtd_type(), [&](Item& item) {
      return gst_analytics_cls_mtd_get_length(&item) == 1 &&
             gst_analytics_cls_mtd_get_quark(&item, 0) ==
                 g_quark_try_string(attribute.label.c_str());
    });
  }
  // Not RELATE_TO: objectdetectionoverlay would show such a class in place of the box's label.
  for (const unsigned item : add_findings(buffer, picture, old.findings, object.findings)) {
    contain(meta, detection, item);
  }
#if GST_CHECK_VERSION(1, 26, 0)
  if (!object.mask || old.mask) return;
  if (const auto mask = add_mask(meta, picture, *object.mask, GST_SEGMENTATION_TYPE_INSTANCE, 2)) {
    relate(meta, detection, GST_ANALYTICS_REL_TYPE_RELATE_TO, *mask);
    relate(meta, *mask, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection);
  }
#endif
}

void update_frame_analytics(GstBuffer* buffer, Size picture, const Findings& old,
                            const Findings& findings) {
  add_findings(buffer, picture, old, findings);
#if GST_CHECK_VERSION(1, 26, 0)
  const auto is_old = [&](const RawTensor& tensor) { return holds(old, tensor); };
  if (old.tensors.size() != findings.tensors.size() ||
      !std::ranges::all_of(findings.tensors, is_old)) {
    replace_tensors(buffer, old.tensors, findings.tensors);
  }
#endif
}

}  // namespace clnn::gst
