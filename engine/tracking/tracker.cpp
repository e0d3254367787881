#include "engine/tracking/tracker.h"

#include <cmath>
#include <limits>

#include "engine/tracking/assignment.h"
#include "engine/tracking/camera_shift.h"
#include "engine/tracking/matching.h"

namespace clnn {
namespace {

// The filter's size lags behind an object that comes near or into view.
constexpr float kMaxResize = 1.2F;
constexpr float kCentreShare = 0.5F;  // The filter's, in a smoothed box's centre.
// Inferences in a row that may miss a track with no id, and what each gap leaves of its evidence.
constexpr unsigned kTentativeMisses = 3;
constexpr float kEvidenceAfterMiss = 0.3F;
// A sighting counts in full while its doubt, 1 - confidence, is within this factor of the usual.
constexpr float kFullEvidenceDoubt = 2.0F;
constexpr float kLeastEvidence = 0.1F;
constexpr float kLeastEvidencePerSecond = 2.0F;
constexpr float kMedianStep = 0.002F;
// The share of a camera's jump that is taken to be a pan, which goes on.
constexpr float kPanShare = 0.05F;
// How quickly the estimate of the camera's shake follows, when it can be seen and when it cannot.
constexpr float kShakeSeconds = 1.0F;
constexpr float kShakeMemorySeconds = 10.0F;
// A parked object is hidden, not gone, while another box covers this share of it.
constexpr float kCoveredShare = 0.5F;
// A label that is ahead by so many sightings is rarely overtaken.
constexpr float kSureLead = 5.0F;

Box with_size_of(const Box& filtered, const Box& seen) {
  const auto growth = [](float wanted, float size) {
    return (std::clamp(wanted, size / kMaxResize, size * kMaxResize) - size) / 2;
  };
  const float across = growth(filtered.width(), seen.width());
  const float down = growth(filtered.height(), seen.height());
  return shifted({seen.left - across, seen.top - down, seen.right + across, seen.bottom + down},
                 {kCentreShare * (filtered.centre().x - seen.centre().x),
                  kCentreShare * (filtered.centre().y - seen.centre().y)});
}

Box box_of(Size picture) {
  return {0, 0, static_cast<float>(picture.width), static_cast<float>(picture.height)};
}

std::vector<Box> boxes_of(std::span<const Sighting> sightings) {
  std::vector<Box> boxes(sightings.size());
  std::ranges::transform(sightings, boxes.begin(), &Sighting::box);
  return boxes;
}

}  // namespace

void Tracker::set_picture(Size picture) {
  for (Track& track : tracks_) {
    track.scale(static_cast<double>(picture.width) / picture_.width,
                static_cast<double>(picture.height) / picture_.height);
  }
  picture_ = picture;
}

std::vector<Tracker::Estimate> Tracker::update(double time, std::span<const Sighting> sightings) {
  const bool first_frame = !updated_at_;
  advance(time);
  follow_camera(sightings);
  const Matches matches =
      match(tracks_, sightings, appearance_, {time, picture_, options_.high_threshold, patience_});
  learn_appearance(sightings, matches.track_of);

  for (Track& track : tracks_) ++track.misses;
  join_runs(matches);
  for (const int index : matches.unparked) {
    tracks_[index].filter = BoxFilter(tracks_[index].resting_place.box, BoxFilter::Speed::zero);
  }
  // The estimates point into the tracks.
  tracks_.reserve(tracks_.size() + std::ranges::count(matches.track_of, Matches::kUnmatched));
  std::vector<Estimate> estimates(sightings.size());
  for (size_t i = 0; i < sightings.size(); ++i) {
    const Sighting& sighting = sightings[i];
    const int index = matches.track_of[i];
    if (index == Matches::kRepeated) continue;
    Track& track = index < 0 ? tracks_.emplace_back(time, sighting) : tracks_[index];
    if (track.misses > 1) track.evidence *= kEvidenceAfterMiss;
    if (index >= 0) track.observe(time, sighting, picture_, matches.crowding[i]);
    Estimate& estimate = estimates[i];
    if (!track.has_id()) {
      track.evidence += evidence_of(sighting.confidence);
      if (track.evidence < static_cast<float>(options_.min_hits) &&
          !(first_frame && sighting.confidence >= options_.high_threshold)) {
        continue;
      }
      if (Track* lost = first_frame ? nullptr : lost_track_for(track, matches)) {
        track.inherit(*lost);
      } else {
        track.id = next_id_++;
      }
    }
    if (!track.history.empty()) {
      if (track.history.back().seconds == time) track.history.pop_back();
      estimate.earlier = std::exchange(track.history, {});
    }
    learn_confidence(sighting.confidence);
    const Box filtered = track.filter.box();
    estimate.id = track.id;
    estimate.box = with_size_of(filtered, completed(sighting.box, filtered, picture_));
    estimate.settled_label = track.labels.winner();
    estimate.steady_label = track.steady_label;
    estimate.is_label_sure = track.labels.lead() >= kSureLead;
  }
  excuse_covered(sightings);
  return estimates;
}

// How long a track lasts unseen. A detector that looks rarely must still be able to continue it.
double Tracker::patience() const {
  return std::max<double>(options_.max_lost_seconds,
                          1.5 * update_interval_.value_or(std::numeric_limits<double>::infinity()));
}

void Tracker::advance(double time) {
  const double gap = time - updated_at_.value_or(time);
  patience_ = patience();
  for (Track& track : tracks_) {
    // Where a lost object has gone is judged a frame late, so that it can return at the edge.
    if (track.misses > 0 && !track.is_parked() &&
        intersection(track.filter.box(), box_of(picture_)).area() == 0) {
      track.unseen_time = std::numeric_limits<double>::infinity();
    }
    track.filter.predict(gap);
    track.unseen_time += gap;
  }
  std::erase_if(tracks_, [&](const Track& track) { return has_ended(track); });
  if (updated_at_) update_interval_ = gap;
  updated_at_ = time;
}

bool Tracker::has_ended(const Track& track) const {
  if (!track.has_id() && track.misses > kTentativeMisses) return true;
  return track.unseen_time >
         std::max<double>(patience_, track.is_parked() ? options_.max_parked_seconds : 0);
}

void Tracker::follow_camera(std::span<const Sighting> sightings) {
  std::vector<Box> predicted;
  for (const Track& track : tracks_) {
    if (track.has_id() && track.misses == 0 && track.sightings > 1) {
      predicted.push_back(track.filter.box());
    }
  }
  const std::optional<Point> shift = camera_shift(predicted, boxes_of(sightings), picture_);
  const double interval = update_interval_.value_or(0);
  if (interval == 0 || interval > patience_) return;
  const float jump = shift ? std::hypot(shift->x, shift->y) : 0;
  shake_ += (jump - shake_) * std::min(1.0F, static_cast<float>(interval) /
                                                 (shift ? kShakeSeconds : kShakeMemorySeconds));
  if (!shift) {
    for (Track& track : tracks_) track.filter.blur(shake_);
    return;
  }
  const auto rate = static_cast<float>(kPanShare / interval);
  for (Track& track : tracks_) {
    track.shift(*shift);
    if (track.sightings > 1) track.filter.accelerate({shift->x * rate, shift->y * rate});
  }
}

// Moves the middle sighting of each run to the run's first track.
void Tracker::join_runs(const Matches& matches) {
  for (const StraightRun& run : matches.runs) {
    Track& track = tracks_[run.first];
    Track& middle = tracks_[run.second];
    const Box to = completed(middle.filter.box(), track.filter.box(), picture_);
    track.launch({track.last.seconds, completed(track.filter.box(), to, picture_)},
                 {middle.last.seconds, to});
    track.filter.predict(*updated_at_ - middle.last.seconds);
    track.last = middle.last;
    track.history.push_back(middle.last);
    track.labels.add(middle.latest_label, middle.evidence);
    track.evidence += middle.evidence;
    track.misses = middle.misses;
    ++track.sightings;
    middle.unseen_time = std::numeric_limits<double>::infinity();
  }
}

// A single box far from a lost track's prediction is mostly a false alarm. A confirmed track there
// is mostly the same object.
Track* Tracker::lost_track_for(const Track& confirmed, const Matches& matches) {
  Track* best = nullptr;
  float best_score = 0;
  for (Track& track : tracks_) {
    if (!track.has_id() || track.misses < 2 || confirmed.born_at - track.last.seconds > patience_)
      continue;
    float score = confirmed.continuity_with(track);
    if (score <= 0) continue;
    score += appearance_.likeness(track.embedding, confirmed.embedding);
    if (score <= best_score || std::ranges::count(matches.track_of, &track - tracks_.data()) > 0)
      continue;
    best = &track;
    best_score = score;
  }
  return best;
}

void Tracker::learn_appearance(std::span<const Sighting> sightings, std::span<const int> track_of) {
  const Track* other = nullptr;
  for (size_t i = 0; i < sightings.size(); ++i) {
    if (track_of[i] < 0 || sightings[i].embedding.empty()) continue;
    const Track& track = tracks_[track_of[i]];
    appearance_.learn_same(track.embedding, sightings[i].embedding);
    // Two tracks in one frame are certainly two objects.
    if (other && other->labels.winner() == track.labels.winner()) {
      appearance_.learn_different(other->embedding, sightings[i].embedding);
    }
    other = &track;
  }
}

void Tracker::learn_confidence(float confidence) {
  const float usual = usual_confidence_.value_or(confidence);
  usual_confidence_ = usual + std::clamp(confidence - usual, -kMedianStep, kMedianStep);
}

// Detectors differ in what a confidence means: 0.8 is usual for one, and doubtful for another.
float Tracker::evidence_of(float confidence) const {
  const float by_threshold =
      confidence >= options_.high_threshold ? 1 : std::max(confidence, kLeastEvidence);
  if (!usual_confidence_ || confidence >= 1) return by_threshold;
  const float least = std::max(
      kLeastEvidence, kLeastEvidencePerSecond * static_cast<float>(update_interval_.value_or(0)));
  const float by_doubt = kFullEvidenceDoubt * (1 - *usual_confidence_) / (1 - confidence);
  return std::min(by_threshold, std::max(by_doubt, least));
}

void Tracker::excuse_covered(std::span<const Sighting> sightings) {
  std::vector<Track*> hidden;
  std::vector<Box> places;
  for (Track& track : tracks_) {
    if (track.misses == 0 || !track.is_parked()) continue;
    hidden.push_back(&track);
    places.push_back(track.resting_place.box);
  }
  if (hidden.empty()) return;
  for (const auto& [place, cover] : overlapping_pairs(places, boxes_of(sightings))) {
    const Box& box = sightings[cover].box;
    // A box that fills the very same place is another object that has taken it.
    if (intersection(places[place], box).area() >= kCoveredShare * places[place].area() &&
        intersection_over_union(places[place], box) < kCoveredShare) {
      hidden[place]->unseen_time = std::min(hidden[place]->unseen_time, patience_);
    }
  }
}

std::vector<Tracker::Estimate> Tracker::predict(double time) const {
  std::vector<Estimate> predictions;
  for (const Track& track : tracks_) {
    if (!track.has_id() || track.misses > 0 || time - track.last.seconds > patience()) continue;
    BoxFilter filter = track.filter;
    filter.predict(time - *updated_at_);
    predictions.push_back({track.id, filter.box()});
  }
  return predictions;
}

std::vector<uint64_t> Tracker::live_ids() const {
  std::vector<uint64_t> ids;
  for (const Track& track : tracks_) {
    if (track.has_id()) ids.push_back(track.id);
  }
  std::ranges::sort(ids);
  return ids;
}

void Tracker::clear() {
  tracks_.clear();
  updated_at_.reset();
  update_interval_.reset();
}

}  // namespace clnn
