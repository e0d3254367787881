#include "gst/zones/zone_file.h"

#include <glib.h>

#include <nlohmann/json.hpp>
#include <numbers>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "gst/infer/labels.h"

namespace clnn::gst {
namespace {

using Json = nlohmann::json;
using Kind = ZoneState::Kind;

constexpr size_t kMaxMib = 4;
constexpr int kMaxDepth = 16;
constexpr size_t kMaxZones = 1000;
constexpr size_t kMaxPoints = 1000;
constexpr double kMaxCoordinate = 1e6;
constexpr int kCircleCorners = 64;

Json parse(std::string_view text) {
  require(g_utf8_validate_len(text.data(), text.size(), nullptr),
          "it is not UTF-8 text. Save it as UTF-8.");
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    require(depth <= kMaxDepth, "it is nested more than {} deep", kMaxDepth);
    return true;
  };
  try {
    return Json::parse(text, limit_depth, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();  // It starts with the exception's name.
    fail("it is not JSON: {}", cause.substr(cause.find(' ') + 1));
  }
}

std::string excerpt(const Json& value) {
  constexpr size_t kLength = 60;
  const std::string text = value.dump();
  return text.size() > kLength ? text.substr(0, kLength) + "..." : text;
}

// Without case, hyphens and underscores, as people spell "object-class" in many ways.
std::string plain(std::string_view key) {
  std::string letters;
  for (const char letter : key) {
    if (letter != '-' && letter != '_') letters += g_ascii_tolower(letter);
  }
  return letters;
}

// Null if the key is missing or null.
const Json* find(const Json& object, const char* key) {
  if (!object.is_object()) return nullptr;
  auto found = object.find(key);
  for (auto other = object.begin(); found == object.end() && other != object.end(); ++other) {
    if (plain(other.key()) == plain(key)) found = other;
  }
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

const Json& member(const Json& object, const char* key) {
  const Json* found = find(object, key);
  if (!found) fail(R"("{}" is missing from {})", key, excerpt(object));
  return *found;
}

double number(const Json& object, const char* key, double least, double most) {
  const Json& value = member(object, key);
  if (!value.is_number() || value.get<double>() < least || value.get<double>() > most) {
    fail(R"("{}" must be a number from {} to {}, but is {})", key, least, most, excerpt(value));
  }
  return value.get<double>();
}

Point point_of(const Json& value) {
  if (value.is_array() && value.size() == 2) return point_of({{"x", value[0]}, {"y", value[1]}});
  if (!value.is_object()) {
    fail(R"(a point must be like {{"x":10,"y":20}}, but is {})", excerpt(value));
  }
  return {static_cast<float>(number(value, "x", -kMaxCoordinate, kMaxCoordinate)),
          static_cast<float>(number(value, "y", -kMaxCoordinate, kMaxCoordinate))};
}

std::vector<Point> points_of(const Json& entry) {
  const Json& list = member(entry, "points");
  require(list.is_array() && list.size() <= kMaxPoints,
          R"("points" must be an array of at most {} points)", kMaxPoints);
  std::vector<Point> points;
  for (const Json& each : list) points.push_back(point_of(each));
  return points;
}

void read_line(const Json& entry, Zone& wire) {
  const auto& ends = wire.state.points = points_of(entry);
  require(ends.size() == 2, "it needs 2 points, but has {}", ends.size());
  require(ends[0].x != ends[1].x || ends[0].y != ends[1].y, "its two points are the same");
}

void read_area(const Json& entry, Zone& zone) {
  const Json* type = find(entry, "type");
  if (type ? *type == "polygon" : !find(entry, "radius")) {
    zone.state.points = points_of(entry);
    require(zone.state.points.size() >= 3, "a polygon needs 3 or more points, but it has {}",
            zone.state.points.size());
    return;
  }
  if (type && *type != "circle") {
    fail(R"("type" must be "polygon" or "circle", but is {})", excerpt(*type));
  }
  const Circle circle{point_of(member(entry, "center")),
                      static_cast<float>(number(entry, "radius", 1, kMaxCoordinate))};
  zone.circle = circle;
  for (int corner = 0; corner < kCircleCorners; ++corner) {
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(corner) / kCircleCorners;
    zone.state.points.push_back({circle.centre.x + circle.radius * std::cos(angle),
                                 circle.centre.y + circle.radius * std::sin(angle)});
  }
}

std::vector<std::string> labels_of(const Json& value) {
  if (value.is_string()) return split_list(value.get<std::string>());
  if (!value.is_array() || !std::ranges::all_of(value, &Json::is_string)) {
    fail(R"("object-class" must be like ["car","bus"], but is {})", excerpt(value));
  }
  return value.get<std::vector<std::string>>();
}

void read_options(const Json& entry, Zone& zone) {
  if (const Json* dwell = find(entry, "track-dwell-time")) {
    require(dwell->is_boolean(), R"("track-dwell-time" must be true or false, but is {})",
            excerpt(*dwell));
    zone.track_dwell_time = dwell->get<bool>();
  }
  if (find(entry, "object-retention")) {
    zone.retention_seconds = number(entry, "object-retention", 0, 86400);
  }
  if (const Json* labels = find(entry, "object-class")) zone.labels = labels_of(*labels);
  if (const Json* color = find(entry, "color")) {
    const auto level = [&](const char* key) {
      return static_cast<uint8_t>(number(*color, key, 0, 255));
    };
    zone.state.color = Color{level("r"), level("g"), level("b")};
  }
  if (find(entry, "thickness")) {
    zone.state.thickness = static_cast<int>(number(entry, "thickness", 0, 1000));
  }
}

void note_unknown_keys(const Json& object, std::initializer_list<std::string_view> known,
                       ZoneList& list) {
  constexpr size_t kMostNoted = 10;
  for (const auto& item : object.items()) {
    if (list.unknown_keys.size() < kMostNoted &&
        std::ranges::count(known, plain(item.key()), plain) == 0 &&
        std::ranges::count(list.unknown_keys, item.key()) == 0) {
      list.unknown_keys.push_back(item.key());
    }
  }
}

// Empty if there is none.
std::string id_of(const Json& entry) {
  const Json* id = find(entry, "id");
  if (id && id->is_string()) return id->get<std::string>();
  return id && id->is_number_integer() ? id->dump() : "";
}

void add_entry(Kind kind, const Json& entry, ZoneList& list) {
  require(list.zones.size() < kMaxZones, "there are more than {} zones and tripwires", kMaxZones);
  Zone zone{.state = {.kind = kind, .id = id_of(entry)}};
  if (zone.state.id.empty()) {
    fail(R"(each {} needs an "id" such as "door", but one is {})", name_of(kind), excerpt(entry));
  }
  with_context(fmt::format(R"({} "{}")", name_of(kind), zone.state.id), [&] {
    for (const Zone& other : list.zones) {
      require(other.state.kind != kind || other.state.id != zone.state.id, "the id is used twice");
    }
    (kind == Kind::zone ? read_area : read_line)(entry, zone);
    read_options(entry, zone);
  });
  note_unknown_keys(entry,
                    {"id", "type", "points", "center", "radius", "track-dwell-time",
                     "object-retention", "object-class", "color", "thickness"},
                    list);
  list.zones.push_back(std::move(zone));
}

void add_entries(Kind kind, const Json& entries, ZoneList& list) {
  if (!entries.is_array()) return add_entry(kind, entries, list);
  for (const Json& entry : entries) add_entry(kind, entry, list);
}

}  // namespace

void ZoneList::add_file(const std::string& path) {
  with_context("The zone file " + path, [&] {
    const Json file = parse(read_file(path, kMaxMib));
    const Json* areas = find(file, "zones");
    const Json* wires = find(file, "tripwires");
    require(areas || wires, R"(it must be an object with the arrays "zones" or "tripwires")");
    if (areas) add_entries(Kind::zone, *areas, *this);
    if (wires) add_entries(Kind::tripwire, *wires, *this);
    note_unknown_keys(file, {"zones", "tripwires"}, *this);
  });
}

void ZoneList::add_inline(Kind kind, std::string_view json) {
  with_context(fmt::format("The property {}s", name_of(kind)), [&] {
    require(json.size() <= kMaxMib << 20, "it is larger than {} MiB", kMaxMib);
    add_entries(kind, parse(json), *this);
  });
}

std::string_view name_of(Kind kind) { return kind == Kind::zone ? "zone" : "tripwire"; }

}  // namespace clnn::gst
