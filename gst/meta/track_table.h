#pragma once

#include <algorithm>
#include <map>

#include "gst/meta/results.h"

namespace clnn::gst {

// A value for each track of a stream, for as long as the track lives.
template <typename T>
class TrackTable {
 public:
  // Call it for each frame, before see(). `on_end(id, value)` gets the tracks that have ended.
  template <typename OnEnd>
  void advance(double seconds, const FrameResults& frame, OnEnd on_end) {
    const bool same_tracks = frame.live_tracks == live_;
    live_ = frame.live_tracks;
    seconds_ = seconds;
    for (auto each = rows_.begin(); each != rows_.end();) {
      const Row& row = each->second;
      const bool has_ended = row.is_listed && live_ ? !same_tracks && !is_listed(each->first)
                                                    : seconds - row.seen_at > kUnlistedSeconds;
      if (has_ended) on_end(each->first, each->second.value);
      each = has_ended ? rows_.erase(each) : std::next(each);
    }
  }

  T& see(uint64_t id) {
    const auto [found, is_new] = rows_.try_emplace(id);
    if (is_new) found->second.is_listed = is_listed(id);
    found->second.seen_at = seconds_;
    return found->second.value;
  }

  T* find(uint64_t id) {
    const auto found = rows_.find(id);
    return found == rows_.end() ? nullptr : &found->second.value;
  }

  // In the order of the ids.
  template <typename Visit>
  void for_each(Visit visit) {
    for (auto& [id, row] : rows_) visit(id, row.value);
  }

  void clear() { rows_.clear(); }

 private:
  // Another element's tracker does not say when a track ends.
  static constexpr double kUnlistedSeconds = 60;

  struct Row {
    T value;
    double seen_at = 0;
    bool is_listed = false;
  };

  bool is_listed(uint64_t id) const { return live_ && std::ranges::binary_search(*live_, id); }

  std::map<uint64_t, Row> rows_;
  std::shared_ptr<const std::vector<uint64_t>> live_;
  double seconds_ = 0;
};

}  // namespace clnn::gst
