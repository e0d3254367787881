#include "gst/store/event_store.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "gst/meta/frame_json.h"
#include "gst/publish/csv_cell.h"

namespace clnn::gst {
namespace {

constexpr int64_t kCsvRowsAtOnce = 2000;
constexpr const char* kAddTally =
    " ON CONFLICT DO UPDATE SET entered = entered + excluded.entered,"
    " forward = forward + excluded.forward, backward = backward + excluded.backward";

StoredEvent event_in(const Rows& row) {
  return {row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4),
          row.text(5),    row.text(6), row.text(7), row.real(8), row.text(9)};
}

Tally tally_in(const Rows& row, int first) {
  return {row.integer(first), row.integer(first + 1), row.integer(first + 2)};
}

std::string csv_row(const StoredEvent& event) {
  const auto details = nlohmann::json::parse(event.details);
  const auto number = [&](const char* key) {
    return details.contains(key) ? details[key].dump() : "";
  };
  std::vector<std::string> attributes;
  const auto settled = details.value("attributes", nlohmann::json::object());
  for (const auto& [name, each] : settled.items())
    attributes.push_back(name + "=" + each.value("label", ""));
  return fmt::format("{},{},{},{},{},{},{},{},{},{},{}\n", text_cell(event.camera),
                     utc_text(event.id), event.type, text_cell(event.place), number("track_id"),
                     text_cell(event.label), number("duration_sec"), number("direction"),
                     number("speed_mps"), number("objects"),
                     text_cell(fmt::to_string(fmt::join(attributes, " | "))));
}

}  // namespace

void Changes::add(Changes later) {
  std::ranges::move(later.events, std::back_inserter(events));
  for (const auto& [key, tally] : later.counts) counts[key] += tally;
  for (const auto& [key, progress] : later.played) played[key] = progress;
}

void write(Database& database, const Changes& changes) {
  database.transaction([&] {
    for (const StoredEvent& event : changes.events) {
      int64_t id = event.id;
      while (database.execute(
                 "INSERT INTO events VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                 {id, event.camera, event.type, event.place, event.label, event.details,
                  event.snapshot, event.clip, event.clip_offset_seconds, event.blurred}) == 0) {
        ++id;
      }
    }
    for (const auto& [key, tally] : changes.counts) {
      const auto& [place, minute, label] = key;
      const auto& [entered, forward, backward] = tally;
      database.execute(
          std::string("INSERT INTO counts VALUES(?, ?, ?, ?, ?, ?, ?, ?)") + kAddTally,
          {place.camera, place.kind, place.id, minute, label, entered, forward, backward});
      database.execute(std::string("INSERT INTO totals VALUES(?, ?, ?, ?, ?, ?, ?)") + kAddTally,
                       {place.camera, place.kind, place.id, label, entered, forward, backward});
    }
    for (const auto& [key, played] : changes.played) {
      database.execute("INSERT OR REPLACE INTO played VALUES(?, ?, ?, ?)",
                       {key.first, key.second, played.seconds, int64_t{played.finished}});
    }
  });
}

// In small steps, as each needs room in the log and keeps other writers waiting.
void delete_events_before(Database& database, int64_t time) {
  while (database.execute(
             "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE id < ? LIMIT 5000)",
             {time}) > 0) {
  }
  for (const auto& [place, labels] : read_totals(database)) {
    database.execute(
        "DELETE FROM counts WHERE camera = ? AND kind = ? AND place = ? AND minute < ?",
        {place.camera, place.kind, place.id, time / kMinute});
  }
}

std::vector<StoredEvent> read_events(const Database& database, const Filter& filter,
                                     int64_t limit) {
  std::string index;
  std::string conditions;
  std::vector<SqlValue> values{filter.from, filter.before};
  for (const auto& [column, wanted] :
       {std::pair("camera", filter.camera), {"label", filter.label}, {"type", filter.type}}) {
    if (wanted.empty()) continue;
    const bool excludes = column == std::string_view("type") && wanted.starts_with('-');
    if (index.empty()) index = fmt::format("INDEXED BY events_by_{}", excludes ? "time" : column);
    conditions += fmt::format(" AND {} {} ?", column, excludes ? "!=" : "=");
    values.emplace_back(wanted.substr(excludes ? 1 : 0));
  }
  values.emplace_back(limit);
  Rows rows = database.query(
      fmt::format(
          "SELECT * FROM events WHERE id IN (SELECT id FROM events {} WHERE id >= ? AND id < ?{} "
          "ORDER BY id DESC LIMIT ?) ORDER BY id DESC",
          index, conditions),
      values);
  std::vector<StoredEvent> events;
  while (rows.next()) events.push_back(event_in(rows));
  return events;
}

std::optional<StoredEvent> read_event(const Database& database, int64_t id) {
  Rows row = database.query("SELECT * FROM events WHERE id = ?", {id});
  return row.next() ? std::optional(event_in(row)) : std::nullopt;
}

std::string next_csv_rows(const Database& database, Filter& filter) {
  std::string text;
  for (const StoredEvent& event : read_events(database, filter, kCsvRowsAtOnce)) {
    text += csv_row(event);
    filter.before = event.id;
  }
  return text;
}

std::map<Place, std::map<std::string, Tally>> read_totals(const Database& database) {
  std::map<Place, std::map<std::string, Tally>> totals;
  for (Rows rows = database.query("SELECT * FROM totals"); rows.next();)
    totals[{rows.text(0), rows.text(1), rows.text(2)}][rows.text(3)] = tally_in(rows, 4);
  return totals;
}

std::map<int64_t, Tally> read_counts(const Database& database, const Place& place,
                                     const Filter& filter, int64_t step_minutes) {
  const int64_t first = filter.from / kMinute;
  Rows rows = database.query(
      "SELECT (minute - ?4) / ?6, sum(entered), sum(forward), sum(backward) FROM counts WHERE "
      "camera = ?1 "
      "AND kind = ?2 AND place = ?3 AND minute BETWEEN ?4 AND ?5 AND ?7 IN ('', label) GROUP BY 1",
      {place.camera, place.kind, place.id, first, (filter.before - 1) / kMinute, step_minutes,
       filter.label});
  std::map<int64_t, Tally> steps;
  while (rows.next()) steps[(first + rows.integer(0) * step_minutes) * kMinute] = tally_in(rows, 1);
  return steps;
}

Played read_played(const Database& database, const std::string& camera, const std::string& digest) {
  Rows row = database.query("SELECT seconds, finished FROM played WHERE camera = ? AND digest = ?",
                            {camera, digest});
  return row.next() ? Played{row.real(0), row.integer(1) != 0} : Played{};
}

}  // namespace clnn::gst
