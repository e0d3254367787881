#include "gst/record/snapshots.h"

#include <cmath>

#include "engine/tracking/track.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/record/host_pixels.h"

namespace clnn::gst {
namespace {

constexpr float kTruncatedScore = 0.3F;
// A snapshot's side, in longer sides of the box, and at least in shorter sides of the picture.
constexpr float kSurroundings = 2;
constexpr float kLeastShare = 1.0F / 3;

// A square around the box, moved into the picture. Even edges keep subsampled chroma in place.
Rect part_around(const Box& box, Size picture) {
  const Box all = box_of(picture);
  const float side = std::max(kSurroundings * std::max(box.width(), box.height()),
                              kLeastShare * std::min(all.right, all.bottom));
  const auto span = [&](float centre, int extent) {
    const int length = std::clamp(static_cast<int>(side), 1, extent);
    return std::pair{std::clamp(static_cast<int>(centre) - length / 2, 0, extent - length) & ~1,
                     length};
  };
  const auto [x, width] = span(box.centre().x, picture.width);
  const auto [y, height] = span(box.centre().y, picture.height);
  return {x, y, width, height};
}

}  // namespace

std::string Snapshot::jpeg() const {
  return pixels.pixels ? encode_photo(pixels, "JPEG", false) : compressed;
}

float view_score(const Object& object, Size picture) {
  const Box box = object.detected.value_or(object.box);
  return std::sqrt(box.area()) * object.confidence.value_or(1) *
         (is_truncated(box, picture) ? kTruncatedScore : 1);
}

std::shared_ptr<const Snapshot> SnapshotCamera::take(const View& view, const Box& box,
                                                     float score) const {
  if (*used_bytes_ > budget_bytes_) return nullptr;
  Snapshot shot;
  shot.pixels.orientation = view.orientation;
  shot.part = part_around(box, {view.info.width, view.info.height});
  shot.box = box;
  shot.stream_seconds = view.stream_seconds;
  shot.score = score;
  // A JPEG's pixels are square.
  const int width = static_cast<int>(
      gst_util_uint64_scale_int_ceil(shot.part.width, view.info.par_n, view.info.par_d));
  gst_video_info_set_format(&shot.pixels.info, GST_VIDEO_FORMAT_RGBx, std::max(width, 1),
                            shot.part.height);
  shot.pixels.pixels = host_pixels(view.frame, view.info, shot.part, shot.pixels.info);
  // Most are replaced by a better one soon, so they are compressed only when memory is short.
  size_t bytes = shot.pixels.info.size;
  if (*used_bytes_ + bytes > budget_bytes_ / 2) {
    shot.compressed = shot.jpeg();
    shot.pixels.pixels = {};
    bytes = shot.compressed.size();
  }
  *used_bytes_ += bytes;
  return {new Snapshot(std::move(shot)), [used = used_bytes_, bytes](const Snapshot* done) {
            *used -= bytes;
            delete done;
          }};
}

}  // namespace clnn::gst
