#pragma once

#include <limits>
#include <map>
#include <optional>

#include "gst/store/database.h"

// A site's events and counts. Times are microseconds since 1970.

namespace clnn::gst {

struct StoredEvent {
  int64_t id = 0;  // Its time, moved on to the next microsecond that no other event has.
  std::string camera;
  std::string type;
  std::string place;
  std::string label;
  std::string details;   // As in clpublish's JSON.
  std::string snapshot;  // Names in the folder of recordings, or empty.
  std::string clip;
  double clip_offset_seconds = 0;
  std::string blurred;  // The labels that those files hide, as a JSON array.
};

struct Place {
  std::string camera;
  std::string kind;  // "zone", "tripwire", or "camera" for all of its tracks.
  std::string id;
  auto operator<=>(const Place&) const = default;
};

// A change may be negative, when a track's class settles.
struct Tally {
  int64_t entered = 0;
  int64_t forward = 0;
  int64_t backward = 0;

  bool operator==(const Tally&) const = default;
  void operator+=(const Tally& more) {
    *this = {entered + more.entered, forward + more.forward, backward + more.backward};
  }
};

// How much of a file has been counted.
struct Played {
  double seconds = -1;
  bool finished = false;
};

// What is written in one transaction.
struct Changes {
  std::vector<StoredEvent> events;
  std::map<std::tuple<Place, int64_t, std::string>, Tally> counts;  // By minute and label.
  std::map<std::pair<std::string, std::string>, Played> played;     // By camera and file digest.

  bool empty() const { return events.empty() && counts.empty() && played.empty(); }
  void add(Changes later);
};

// An empty text takes all.
struct Filter {
  std::string camera;
  std::string label;
  std::string type;  // With a minus in front, all others.
  int64_t from = 0;
  int64_t before = std::numeric_limits<int64_t>::max();
};

void write(Database& database, const Changes& changes);
// Events and the counts of each minute. The totals stay.
void delete_events_before(Database& database, int64_t time);

// The newest first.
std::vector<StoredEvent> read_events(const Database& database, const Filter& filter, int64_t limit);
std::optional<StoredEvent> read_event(const Database& database, int64_t id);
// The next rows of a table of the newest first. It lowers `filter.before`, and is empty at the end.
std::string next_csv_rows(const Database& database, Filter& filter);
constexpr const char* kEventColumns =
    "camera,time,type,place,track_id,label,duration_sec,direction,speed_mps,objects,attributes";

// By label.
std::map<Place, std::map<std::string, Tally>> read_totals(const Database& database);
// By the start of each step since `filter.from`. Steps with no count are left out.
std::map<int64_t, Tally> read_counts(const Database& database, const Place& place,
                                     const Filter& filter, int64_t step_minutes);
Played read_played(const Database& database, const std::string& camera, const std::string& digest);

constexpr int64_t kMinute = 60'000'000;

}  // namespace clnn::gst
