#include "gst/meta/transforms.h"

#include <gst/video/video.h>

#include <algorithm>
#include <array>

#include "gst/meta/analytics.h"
#include "gst/meta/regions.h"
#include "gst/meta/remap.h"
#include "gst/meta/scaler.h"

namespace clnn::gst {
namespace {

Size size_of(const GstVideoInfo* info) { return {info->width, info->height}; }

// The regions are on `to` already, and GStreamer has stretched them over the borders.
void scale(Record& record, GstBuffer* to, const GstVideoMetaTransform& change) {
  const Size picture = size_of(change.out_info);
  const Rect area = scaled_area(change);
  if (area == Rect{0, 0, picture.width, picture.height}) return resize(record, picture);
  remap(record, Affine::between(box_of(record.picture), to_box(area)), picture);
  ++record.slack;
  const Affine inwards = Affine::between(box_of(picture), to_box(area));
  for (RegionMeta* region : regions_of(to)) {
    Box box = box_of(*region);
    remap(box, inwards);
    move_region(*region, picture, box);
  }
}

#if GST_CHECK_VERSION(1, 28, 0)
bool is_affine(const GstVideoMetaTransformMatrix& change) {
  return std::ranges::equal(change.matrix[2], std::array{0.0F, 0.0F, 1.0F});
}

// The matrix works between two rectangles, each with its own origin.
Affine affine_of(const GstVideoMetaTransformMatrix& change) {
  const auto& rows = change.matrix;
  Affine map{.across = {rows[0][0], rows[1][0]}, .down = {rows[0][1], rows[1][1]}};
  const Point start =
      map({static_cast<float>(change.in_rectangle.x), static_cast<float>(change.in_rectangle.y)});
  map.origin = {rows[0][2] + static_cast<float>(change.out_rectangle.x) - start.x,
                rows[1][2] + static_cast<float>(change.out_rectangle.y) - start.y};
  // videoflip mirrors pixel numbers, as width - 1 - x, but our coordinates lie between pixels.
  map.origin.x -= std::min(rows[0][0], 0.0F) + std::min(rows[0][1], 0.0F);
  map.origin.y -= std::min(rows[1][0], 0.0F) + std::min(rows[1][1], 0.0F);
  return map;
}

// What an earlier crop has cut off must not come back on a larger canvas.
void drop_unseen(Record& record) {
  std::erase_if(record.entries,
                [&](Entry& entry) { return !clip(entry.object.box, record.picture); });
}

template <typename T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// A mixer brings the results of its inputs one after another, and their region ids clash.
Record merged(Record all, Record next, GstBuffer* buffer) {
  int offset = 0;
  for (const Entry& entry : all.entries) offset = std::max(offset, entry.object.region_id + 1);
  for (RegionMeta* region : regions_after_record(buffer)) {
    region->id += offset;
    if (region->parent_id >= 0) region->parent_id += offset;
  }
  for (Entry& entry : next.entries) {
    entry.object.region_id += offset;
    if (entry.object.parent_id) *entry.object.parent_id += offset;
    entry.detection.reset();  // It has a new number.
    all.entries.push_back(std::move(entry));
  }
  append(all.stamps, next.stamps);
  append(all.frame.zones, next.frame.zones);
  append(all.frame.event_marks, next.frame.event_marks);
  all.frame.live_tracks.reset();
  append(all.frame.findings.attributes, next.frame.findings.attributes);
  append(all.frame.findings.segmentations, next.frame.findings.segmentations);
  append(all.frame.findings.tensors, next.frame.findings.tensors);
  append(all.frame.findings.maps, next.frame.findings.maps);
  all.frame.skipped &= next.frame.skipped;
  all.skipped_for_lag |= next.skipped_for_lag;
  all.matte_skipped_for_lag |= next.matte_skipped_for_lag;
  all.analytics_length = analytics_length(buffer);
  all.slack = std::max(all.slack, next.slack);
  return all;
}
#endif

}  // namespace

bool follow_transform(Record record, GstBuffer* from, GstBuffer* to, GQuark type, gpointer data) {
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
    const auto& change = *static_cast<GstVideoMetaTransform*>(data);
    fit_to_picture(record, from, size_of(change.in_info));
    scale(record, to, change);
#if GST_CHECK_VERSION(1, 28, 0)
  } else if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type)) {
    const auto& change = *static_cast<GstVideoMetaTransformMatrix*>(data);
    if (!is_affine(change)) return false;
    fit_to_picture(record, from, size_of(change.in_info));
    drop_unseen(record);
    remap(record, affine_of(change), size_of(change.out_info));
    if (const Record* earlier = stored_record(to)) record = merged(*earlier, std::move(record), to);
#endif
  } else {
    return false;
  }
  record.corner = {};
  store_record(to, std::move(record));
  return true;
}

void fit_to_picture(Record& record, GstBuffer* buffer, Size picture) {
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  const Point before = std::exchange(
      record.corner,
      crop ? Point{static_cast<float>(crop->x), static_cast<float>(crop->y)} : Point{});
  const bool is_cropped =
      crop && record.picture != picture &&
      Size{static_cast<int>(crop->width), static_cast<int>(crop->height)} == picture;
  if (!is_cropped) return resize(record, picture);
  // Such a crop leaves the standard forms where they were, and so their anchors stay too.
  const Affine shift{.origin = {before.x - record.corner.x, before.y - record.corner.y}};
  for (Entry& entry : record.entries) remap(entry.object, shift);
  remap(record.frame, shift);
  record.picture = picture;
}

}  // namespace clnn::gst
