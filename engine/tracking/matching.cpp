#include "engine/tracking/matching.h"

#include <cmath>
#include <tuple>

#include "engine/tracking/assignment.h"

namespace clnn {
namespace {

// The least overlap of a sighting with a track's predicted box.
constexpr float kConfidentOverlap = 0.08F;
constexpr float kWeakOverlap = 0.3F;
constexpr float kTentativeOverlap = 0.1F;
constexpr float kParkedOverlap = 0.5F;
// A label that the track has never had needs a box of the same shape, and costs some overlap.
constexpr float kOtherLabelShape = 0.5F;
constexpr float kOtherLabelCost = 0.15F;
// A lost track's overlap counts for less: for each second unseen, and by its filter's uncertainty.
constexpr float kStalenessCost = 0.2F;
constexpr float kUncertaintyCost = 0.125F;
// Two labels on boxes with this IoU name one object.
constexpr float kSameObjectOverlap = 0.8F;
// What appearance can add to an overlap, or take from it.
constexpr float kAppearanceWeight = 0.3F;
// The largest squared Mahalanobis distance: 99% of chi-squared with four degrees of freedom, and
// half of it for a lost or new track, which would take any false alarm nearby.
constexpr float kMaxSurprise = 13.3F;
constexpr float kMaxDoubtfulSurprise = 3.0F;
// How far from its predicted box a track is looked for, in sizes of the box.
constexpr float kMaxReach = 3;
constexpr float kMaxLostReach = 1.4F;  // After two misses.

Box grown(const Box& box, float sizes) {
  const float across = box.width() * sizes;
  const float down = box.height() * sizes;
  return {box.left - across, box.top - down, box.right + across, box.bottom + down};
}

// IoU, times that of the heights alone: of two who pass each other, the nearer stands lower.
float overlap_of(const Box& a, const Box& b) {
  return intersection_over_union(a, b) *
         intersection_over_union({0, a.top, 1, a.bottom}, {0, b.top, 1, b.bottom});
}

float likeness_of_shape(const Box& a, const Box& b) {
  return intersection_over_union({0, 0, a.width(), a.height()}, {0, 0, b.width(), b.height()});
}

class Matching {
 public:
  Matching(std::span<const Track> tracks, std::span<const Sighting> sightings,
           const Appearance& appearance, const MatchingOptions& options)
      : tracks_(tracks), sightings_(sightings), options_(options), taken_(tracks.size()) {
    matches.track_of.resize(sightings.size(), Matches::kUnmatched);
    for (const Sighting& sighting : sightings) seen_.push_back(sighting.box);
    mark_repeats();
    find_candidates(appearance);

    assign([](const Candidate& c) {
      return c.confident && c.is_established() ? c.fit() - kConfidentOverlap : 0;
    });
    assign([](const Candidate& c) { return c.is_established() ? c.fit() - kWeakOverlap : 0; });
    assign_parked(appearance);
    assign_straight_runs();
    assign([](const Candidate& c) {
      return c.confident && !c.is_established() ? c.fit() - kTentativeOverlap : 0;
    });
    assign([](const Candidate& c) { return c.is_established() ? 0 : c.fit() - kTentativeOverlap; });
    // A fast object, or one that turned while hidden, may not even touch its predicted box.
    assign([](const Candidate& c) {
      if (c.track->misses > 0 && (!c.confident || !c.track->has_id() || !c.knows_label))
        return 0.0F;
      const float room = 1 - c.surprise / c.surprise_limit();
      return room > 0 ? room + c.likeness : 0;
    });
    measure_crowding();
  }

  Matches matches;

 private:
  struct Candidate {
    bool is_established() const { return track->has_id() && track->sightings > 1; }
    float surprise_limit() const {
      return is_established() && track->misses == 0 ? kMaxSurprise : kMaxDoubtfulSurprise;
    }
    float fit() const {
      if (overlap == 0) return 0;
      const float freshness = 1 / (1 + kStalenessCost * static_cast<float>(track->unseen_time));
      const float doubt = track->misses > 0 ? std::min(track->filter.uncertainty(), 1.0F) : 0;
      return overlap * freshness - kUncertaintyCost * doubt + kAppearanceWeight * likeness -
             (knows_label ? 0 : kOtherLabelCost);
    }

    const Track* track;
    int sighting;
    float overlap;
    float surprise;
    float likeness;
    bool confident;
    bool knows_label;
  };

  // Detectors suppress within a class, so a van can come as a car and as a truck.
  void mark_repeats() {
    const auto differs = [&](const Sighting& each) { return each.label != sightings_[0].label; };
    if (std::ranges::none_of(sightings_, differs)) return;
    for (const auto& [a, b] : overlapping_pairs(seen_, seen_)) {
      if (std::tie(sightings_[a].confidence, b) < std::tie(sightings_[b].confidence, a) &&
          sightings_[a].label != sightings_[b].label &&
          intersection_over_union(seen_[a], seen_[b]) >= kSameObjectOverlap) {
        matches.track_of[a] = Matches::kRepeated;
      }
    }
  }

  void find_candidates(const Appearance& appearance) {
    std::vector<Box> reaches(tracks_.size());
    for (size_t i = 0; i < tracks_.size(); ++i) {
      const BoxFilter& filter = tracks_[i].filter;
      if (options_.time - tracks_[i].last.seconds > options_.patience) continue;
      const float most = tracks_[i].misses < 2 ? kMaxReach : kMaxLostReach;
      reaches[i] = grown(filter.box(), std::min(3 * filter.uncertainty(), most));
    }
    for (const auto& [t, s] : overlapping_pairs(reaches, seen_)) {
      const Track& track = tracks_[t];
      const Sighting& sighting = sightings_[s];
      const Box expected = track.expected(sighting.box, options_.picture);
      const Box whole = completed(sighting.box, expected, options_.picture);
      const bool knows_label = track.labels.has(sighting.label);
      if (!knows_label && likeness_of_shape(expected, whole) < kOtherLabelShape) continue;
      BoxFilter filter = track.filter;
      filter.move_to(expected);
      candidates_.push_back({&track, s, overlap_of(expected, whole), filter.surprise(whole),
                             appearance.likeness(track.embedding, sighting.embedding),
                             sighting.confidence >= options_.high_threshold, knows_label});
    }
  }

  void measure_crowding() {
    matches.crowding.resize(seen_.size());
    for (const Candidate& c : candidates_) {
      if (!c.is_established() || c.track - tracks_.data() == matches.track_of[c.sighting]) continue;
      matches.crowding[c.sighting] = std::max(matches.crowding[c.sighting], c.overlap);
    }
  }

  bool is_free(int track, int sighting) const {
    return !taken_[track] && matches.track_of[sighting] == Matches::kUnmatched;
  }

  void take(int track, int sighting) {
    matches.track_of[sighting] = track;
    taken_[track] = true;
  }

  // One round among those that are still free. A gain of 0 or less rules a pair out.
  void assign(float (*gain_of)(const Candidate&)) {
    std::vector<Pairing> pairings;
    for (const Candidate& candidate : candidates_) {
      const auto track = static_cast<int>(candidate.track - tracks_.data());
      if (!is_free(track, candidate.sighting)) continue;
      const float gain = gain_of(candidate);
      if (gain > 0) pairings.push_back({candidate.sighting, track, gain});
    }
    for (const Pairing& pair : best_assignment(std::move(pairings))) take(pair.column, pair.row);
  }

  void assign_parked(const Appearance& appearance) {
    std::vector<int> parked;
    std::vector<Box> places;
    for (int t = 0; t < std::ssize(tracks_); ++t) {
      if (taken_[t] || !tracks_[t].is_parked()) continue;
      parked.push_back(t);
      places.push_back(tracks_[t].resting_place.box);
    }
    std::vector<Pairing> pairings;
    for (const auto& [place, s] : overlapping_pairs(places, seen_)) {
      const Track& track = tracks_[parked[place]];
      const float gain =
          intersection_over_union(places[place], seen_[s]) - kParkedOverlap +
          kAppearanceWeight * appearance.likeness(track.embedding, sightings_[s].embedding) -
          (track.labels.has(sightings_[s].label) ? 0 : kOtherLabelCost);
      if (gain > 0 && is_free(parked[place], s)) pairings.push_back({s, parked[place], gain});
    }
    for (const Pairing& pair : best_assignment(std::move(pairings))) {
      take(pair.column, pair.row);
      matches.unparked.push_back(pair.column);
    }
  }

  void assign_straight_runs() {
    std::vector<int> seeds;
    std::vector<TimedBox> earlier;
    for (int t = 0; t < std::ssize(tracks_); ++t) {
      if (taken_[t] || tracks_[t].sightings > 1) continue;
      seeds.push_back(t);
      earlier.push_back({tracks_[t].last.seconds, tracks_[t].filter.box()});
    }
    std::vector<int> free;
    std::vector<Box> boxes;
    for (int s = 0; s < std::ssize(seen_); ++s) {
      if (matches.track_of[s] != Matches::kUnmatched) continue;
      free.push_back(s);
      boxes.push_back(seen_[s]);
    }
    for (const auto& run : find_straight_runs(earlier, options_.time, boxes, options_.picture)) {
      take(seeds[run.first], free[run.third]);
      taken_[seeds[run.second]] = true;
      matches.runs.push_back({seeds[run.first], seeds[run.second], free[run.third]});
    }
  }

  std::span<const Track> tracks_;
  std::span<const Sighting> sightings_;
  const MatchingOptions& options_;
  std::vector<Box> seen_;
  std::vector<Candidate> candidates_;
  std::vector<bool> taken_;
};

}  // namespace

Matches match(std::span<const Track> tracks, std::span<const Sighting> sightings,
              const Appearance& appearance, const MatchingOptions& options) {
  return Matching(tracks, sightings, appearance, options).matches;
}

}  // namespace clnn
