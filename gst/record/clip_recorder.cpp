#include "gst/record/clip_recorder.h"

#include <algorithm>

namespace clnn::gst {
namespace {

constexpr std::ptrdiff_t kDeepestReorder = 16;

}  // namespace

void ClipRecorder::describe(Size picture, Orientation orientation) {
  stream_.picture = picture;
  stream_.orientation = orientation;
}

void ClipRecorder::add(Packet packet, double seconds) {
  const Kept next{std::move(packet), seconds};
  const bool is_keyframe = next.packet.is_keyframe();
  const auto shown_later =
      std::count_if(kept_.end() - std::min(std::ssize(kept_), kDeepestReorder), kept_.end(),
                    [&](const Kept& each) { return each.packet.pts > next.packet.pts; });
  stream_.reorder_depth = std::max<size_t>(stream_.reorder_depth, shown_later);

  // Frames that are shown earlier may still follow one that is past the end.
  if (until_ && shown_later == 0 && !kept_.empty() &&
      std::min(kept_.back().seconds, seconds) > *until_) {
    until_.reset();
    close();
  }
  if (!kept_.empty() || is_keyframe) {
    kept_.push_back(next);
    kept_bytes_ += gst_buffer_get_size(next.packet.bytes.get());
  }
  if (clip_ && is_keyframe &&
      (seconds - clip_->start > limits_.clip_seconds || file_bytes_ > limits_.clip_bytes)) {
    const std::optional<Clip> full = clip_;
    close();
    earlier_ = full;
  }
  if (until_ && seconds > *until_ && (!file_ || kept_.empty())) {
    until_.reset();
    close();
  }
  if (file_) {
    write(next);
  } else if (until_ && is_keyframe) {
    open(seconds);
  }
  trim();
}

std::optional<ClipRecorder::Clip> ClipRecorder::record(double from, double moment, double to) {
  until_ = std::max(until_.value_or(to), to);
  if (!file_ && !kept_.empty()) open(from);
  return earlier_ && clip_ && moment < clip_->start ? earlier_ : clip_;
}

void ClipRecorder::interrupt() {
  kept_.clear();
  kept_bytes_ = 0;
  close();
}

void ClipRecorder::open(double from) {
  auto first = kept_.begin();
  uint64_t bytes_from_here = kept_bytes_;
  bool is_too_long = false;
  for (auto each = kept_.begin(); each != kept_.end(); ++each) {
    if (each->packet.is_keyframe()) {
      if (each->seconds <= from || is_too_long) first = each;
      is_too_long = first == each && bytes_from_here > limits_.clip_bytes;
    }
    bytes_from_here -= gst_buffer_get_size(each->packet.bytes.get());
  }
  file_ = std::make_unique<ClipFile>(folder_, first->packet, stream_);
  file_bytes_ = 0;
  clip_ = {file_->name(), first->seconds};
  std::for_each(first, kept_.end(), [&](const Kept& each) { write(each); });
}

void ClipRecorder::write(const Kept& kept) {
  file_->add(kept.packet);
  file_bytes_ += gst_buffer_get_size(kept.packet.bytes.get());
}

void ClipRecorder::close() {
  clip_.reset();
  earlier_.reset();
  if (const auto file = std::exchange(file_, nullptr)) file->finish();
}

// Drops whole groups of pictures.
void ClipRecorder::trim() {
  while (!kept_.empty()) {
    const double needed_from = kept_.back().seconds - limits_.kept_seconds;
    if (kept_bytes_ <= limits_.kept_bytes && kept_.front().seconds > needed_from) return;
    const auto next_group = std::find_if(
        kept_.begin() + 1, kept_.end(), [](const Kept& each) { return each.packet.is_keyframe(); });
    const bool is_needed = next_group == kept_.end() || next_group->seconds > needed_from;
    if (is_needed && kept_bytes_ <= limits_.kept_bytes) return;
    std::for_each(kept_.begin(), next_group, [&](const Kept& each) {
      kept_bytes_ -= gst_buffer_get_size(each.packet.bytes.get());
    });
    kept_.erase(kept_.begin(), next_group);
  }
}

}  // namespace clnn::gst
