#include "engine/vision/tracker.h"

#include <limits>
#include <tuple>

#include "engine/vision/assignment.h"

namespace clnn {
namespace {

// The least overlap of a sighting with a track's predicted box.
constexpr float kConfidentOverlap = 0.1F;
constexpr float kWeakOverlap = 0.3F;
constexpr float kOtherLabelOverlap = 0.5F;
// Two labels on boxes with this IoU name one object.
constexpr float kSameObjectOverlap = 0.8F;
// What appearance can add to an overlap, or take from it.
constexpr float kAppearanceWeight = 0.3F;
// 99% of chi-squared with four degrees of freedom.
constexpr float kMaxSurprise = 13.3F;
// How far from its predicted box a track is looked for, in sizes of the box.
constexpr float kMaxReach = 2;
// The filter's size lags behind an object that comes near or into view.
constexpr float kMaxResize = 1.2F;

constexpr int kUnmatched = -1;
constexpr int kRepeated = -2;

Box grown(const Box& box, float sizes) {
  const float across = (box.right - box.left) * sizes;
  const float down = (box.bottom - box.top) * sizes;
  return {box.left - across, box.top - down, box.right + across, box.bottom + down};
}

// IoU, times that of the heights alone: of two who pass each other, the nearer stands lower.
float overlap_of(const Box& a, const Box& b) {
  return intersection_over_union(a, b) *
         intersection_over_union({0, a.top, 1, a.bottom}, {0, b.top, 1, b.bottom});
}

Box with_size_of(const Box& filtered, const Box& seen) {
  const auto growth = [](float wanted, float size) {
    return (std::clamp(wanted, size / kMaxResize, size * kMaxResize) - size) / 2;
  };
  const float across = growth(filtered.right - filtered.left, seen.right - seen.left);
  const float down = growth(filtered.bottom - filtered.top, seen.bottom - seen.top);
  return {seen.left - across, seen.top - down, seen.right + across, seen.bottom + down};
}

bool stands_still(BoxFilter filter) {
  const Box now = filter.box();
  filter.predict(1);
  return intersection_over_union(now, filter.box()) > 0.5F;
}

}  // namespace

// Decides which sighting of a frame belongs to which track.
class Tracker::Matching {
 public:
  Matching(const Tracker& tracker, std::span<const Sighting> sightings)
      : tracker_(tracker),
        sightings_(sightings),
        track_of_(sightings.size(), kUnmatched),
        taken_(tracker.tracks_.size()) {
    std::vector<Box> seen;
    for (const Sighting& sighting : sightings) seen.push_back(sighting.box);
    mark_repeats(seen);
    find_candidates(seen);

    assign([](const Candidate& c) {
      return c.confident && c.track->id != kNoId ? c.fit() - kConfidentOverlap : 0;
    });
    assign([](const Candidate& c) { return c.track->id != kNoId ? c.fit() - kWeakOverlap : 0; });
    assign(
        [](const Candidate& c) { return c.track->id == kNoId ? c.fit() - kConfidentOverlap : 0; });
    // A fast object, or one that turned while hidden, may not even touch its predicted box.
    assign([](const Candidate& c) {
      if (!c.same_label || (c.track->lost && !c.confident)) return 0.0F;
      const float room = 1 - c.track->filter.surprise(c.sighting->box) / kMaxSurprise;
      return room > 0 ? room + c.likeness : 0;
    });
  }

  // For each sighting: a track's index, kUnmatched or kRepeated.
  const std::vector<int>& track_of() const { return track_of_; }

 private:
  struct Candidate {
    float fit() const { return overlap > 0 ? overlap + kAppearanceWeight * likeness : 0; }

    const Track* track;
    const Sighting* sighting;
    float overlap;
    float likeness;
    bool confident;
    bool same_label;
  };

  // Detectors suppress within a class, so a van can come as a car and as a truck.
  void mark_repeats(std::span<const Box> seen) {
    for (const auto& [a, b] : overlapping_pairs(seen, seen)) {
      if (std::tie(sightings_[a].confidence, b) < std::tie(sightings_[b].confidence, a) &&
          sightings_[a].label != sightings_[b].label &&
          intersection_over_union(seen[a], seen[b]) >= kSameObjectOverlap) {
        track_of_[a] = kRepeated;
      }
    }
  }

  void find_candidates(std::span<const Box> seen) {
    std::vector<Box> reaches;
    for (const Track& track : tracker_.tracks_) {
      reaches.push_back(
          grown(track.filter.box(), std::min(3 * track.filter.uncertainty(), kMaxReach)));
    }
    for (const auto& [t, s] : overlapping_pairs(reaches, seen)) {
      const Track& track = tracker_.tracks_[t];
      const Sighting& sighting = sightings_[s];
      const float overlap = overlap_of(track.filter.box(), sighting.box);
      const bool same_label = track.label == sighting.label;
      if (!same_label && overlap < kOtherLabelOverlap) continue;
      candidates_.push_back({&track, &sighting, overlap,
                             tracker_.appearance_.likeness(track.embedding, sighting.embedding),
                             sighting.confidence >= tracker_.options_.high_threshold, same_label});
    }
  }

  // One round among those that are still free. A gain of 0 or less rules a pair out.
  void assign(float (*gain_of)(const Candidate&)) {
    std::vector<Pairing> pairings;
    for (const Candidate& candidate : candidates_) {
      const auto track = static_cast<int>(candidate.track - tracker_.tracks_.data());
      const auto sighting = static_cast<int>(candidate.sighting - sightings_.data());
      if (taken_[track] || track_of_[sighting] != kUnmatched) continue;
      const float gain = gain_of(candidate);
      if (gain > 0) pairings.push_back({sighting, track, gain});
    }
    for (const Pairing& pairing : best_assignment(std::move(pairings))) {
      track_of_[pairing.row] = pairing.column;
      taken_[pairing.column] = true;
    }
  }

  const Tracker& tracker_;
  std::span<const Sighting> sightings_;
  std::vector<Candidate> candidates_;
  std::vector<int> track_of_;
  std::vector<bool> taken_;
};

std::vector<Tracker::Estimate> Tracker::update(double time, std::span<const Sighting> sightings) {
  const bool first_frame = !updated_at_;
  advance(time);
  const Matching matching(*this, sightings);
  learn_appearance(sightings, matching.track_of());

  for (Track& track : tracks_) track.lost = true;
  std::vector<Estimate> estimates(sightings.size());
  for (size_t i = 0; i < sightings.size(); ++i) {
    const int index = matching.track_of()[i];
    if (index == kRepeated) continue;
    if (index == kUnmatched) {
      tracks_.push_back({BoxFilter(sightings[i].box)});
    } else {
      tracks_[index].filter.correct(sightings[i].box);
    }
    Track& track = index == kUnmatched ? tracks_.back() : tracks_[index];
    note(track, sightings[i], first_frame);
    estimates[i] = {track.id, with_size_of(track.filter.box(), sightings[i].box)};
  }
  std::erase_if(tracks_, [](const Track& track) { return track.lost && track.id == kNoId; });
  return estimates;
}

// How long a track lasts unseen. A detector that looks rarely must still be able to continue it.
double Tracker::patience() const {
  return std::max<double>(options_.max_lost_seconds,
                          1.5 * update_interval_.value_or(std::numeric_limits<double>::infinity()));
}

void Tracker::advance(double time) {
  // While a camera reconnects nothing is looked at, so what stood still has not been missed.
  constexpr double kLongestOutageSeconds = 30;
  const double gap = time - updated_at_.value_or(time);
  const bool is_outage = gap > patience() && gap <= kLongestOutageSeconds;
  for (Track& track : tracks_) {
    if (is_outage && stands_still(track.filter)) {
      track.seen_at += gap;
    } else {
      track.filter.predict(gap);
    }
  }
  std::erase_if(tracks_, [&](const Track& track) { return time - track.seen_at > patience(); });
  if (updated_at_) update_interval_ = gap;
  updated_at_ = time;
}

void Tracker::learn_appearance(std::span<const Sighting> sightings, std::span<const int> track_of) {
  const Track* other = nullptr;
  for (size_t i = 0; i < sightings.size(); ++i) {
    if (track_of[i] < 0 || sightings[i].embedding.empty()) continue;
    const Track& track = tracks_[track_of[i]];
    appearance_.learn_same(track.embedding, sightings[i].embedding);
    // Two tracks in one frame are certainly two objects.
    if (other && other->label == track.label) {
      appearance_.learn_different(other->embedding, sightings[i].embedding);
    }
    other = &track;
  }
}

void Tracker::note(Track& track, const Sighting& sighting, bool first_frame) {
  track.lost = false;
  track.seen_at = *updated_at_;
  track.label = sighting.label;
  blend_embedding(track.embedding, sighting.embedding);
  if (track.id == kNoId) {
    const bool confident = sighting.confidence >= options_.high_threshold;
    track.hits += confident ? 1 : std::max(sighting.confidence, 0.1F);
    if (track.hits >= static_cast<float>(options_.min_hits) || (first_frame && confident)) {
      track.id = next_id_++;
    }
  }
}

std::vector<Tracker::Estimate> Tracker::predict(double time) const {
  std::vector<Estimate> predictions;
  for (const Track& track : tracks_) {
    if (track.id == kNoId || track.lost || time - track.seen_at > patience()) continue;
    BoxFilter filter = track.filter;
    filter.predict(time - *updated_at_);
    predictions.push_back({track.id, filter.box()});
  }
  return predictions;
}

void Tracker::scale(double across, double down) {
  for (Track& track : tracks_) track.filter.scale(across, down);
}

void Tracker::clear() {
  tracks_.clear();
  updated_at_.reset();
  update_interval_.reset();
}

}  // namespace clnn
