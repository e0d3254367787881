#include "gst/zones/zone_file.h"

#include <glib.h>

#include <nlohmann/json.hpp>
#include <numbers>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/models/labels.h"
#include "gst/meta/remap.h"
#include "gst/zones/shapes.h"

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

std::vector<Point> points_of(const Json& entry, const char* key = "points") {
  const Json& list = member(entry, key);
  require(list.is_array() && list.size() <= kMaxPoints,
          R"("{}" must be an array of at most {} points)", key, kMaxPoints);
  std::vector<Point> points;
  for (const Json& each : list) points.push_back(point_of(each));
  return points;
}

void read_line(const Json& entry, Zone& wire) {
  const auto& ends = wire.state.points = points_of(entry);
  require(ends.size() == 2, "it needs 2 points, but has {}", ends.size());
  require(ends[0].x != ends[1].x || ends[0].y != ends[1].y, "its two points are the same");
  for (const char* key : {"max-objects", "max-dwell-time"}) {
    require(!find(entry, key), R"("{}" is for zones, as nothing is inside a line)", key);
  }
  if (const Json* way = find(entry, "direction")) {
    wire.allowed_direction = *way == "forward" || *way == 1     ? 1
                             : *way == "backward" || *way == -1 ? -1
                                                                : 0;
    require(wire.allowed_direction != 0,
            R"("direction" must be "forward" or "backward", but is {})", excerpt(*way));
  }
}

Point heading_of(const Json& way) {
  constexpr const char* kForm = R"("direction" must be an arrow like [[10,50],[90,50]], but is {})";
  require(way.is_array() && way.size() == 2 && !way[0].is_number(), kForm, excerpt(way));
  const Point from = point_of(way[0]);
  const Point to = point_of(way[1]);
  require(distance(from, to) > 0, kForm, excerpt(way));
  return {to.x - from.x, to.y - from.y};
}

void read_rules(const Json& entry, Zone& zone) {
  if (find(entry, "max-objects")) {
    zone.max_objects = static_cast<uint64_t>(number(entry, "max-objects", 0, 1e6));
    zone.state.crowded = false;
  }
  if (find(entry, "max-dwell-time")) {
    zone.max_dwell_seconds = number(entry, "max-dwell-time", 0, 1e7);
    zone.track_dwell_time = true;
  }
  if (const Json* way = find(entry, "direction")) zone.heading = heading_of(*way);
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
                      static_cast<float>(number(entry, "radius", 1e-4, kMaxCoordinate))};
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

void note_unknown_keys(const Json& object, std::span<const std::string_view> known,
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
  Zone zone;
  zone.state.kind = kind;
  zone.state.id = id_of(entry);
  zone.definition = entry.dump();
  if (zone.state.id.empty()) {
    fail(R"(each {} needs an "id" such as "door", but one is {})", name_of(kind), excerpt(entry));
  }
  with_context(name_of(zone), [&] {
    for (const Zone& other : list.zones) {
      require(other.state.kind != kind || other.state.id != zone.state.id, "the id is used twice");
    }
    (kind == Kind::zone ? read_area : read_line)(entry, zone);
    if (kind == Kind::zone) read_rules(entry, zone);
    read_options(entry, zone);
  });
  note_unknown_keys(entry, kShapeKeys, list);
  list.zones.push_back(std::move(zone));
}

void add_entries(Kind kind, const Json& entries, ZoneList& list) {
  if (!entries.is_array()) return add_entry(kind, entries, list);
  for (const Json& entry : entries) add_entry(kind, entry, list);
}

Quadrilateral four_points(const Json& entry, const char* key) {
  const std::vector<Point> points = points_of(entry, key);
  require(points.size() == 4, R"("{}" needs 4 points, but has {})", key, points.size());
  return {points[0], points[1], points[2], points[3]};
}

Quadrilateral metres_of(const Json& entry) {
  const auto length = [](const Json& object, const char* key) {
    return static_cast<float>(number(object, key, 1e-3, kMaxCoordinate));
  };
  for (const char* key : {"metres", "meters"}) {
    if (find(entry, key)) return four_points(entry, key);
  }
  if (const Json* list = find(entry, "distances")) {
    std::array<float, 5> distances{};
    require(list->is_array() && list->size() == distances.size(),
            R"("distances" must be the 4 sides, and then the diagonal from the first point)");
    for (size_t i = 0; i < distances.size(); ++i) {
      distances[i] = length({{"distances", (*list)[i]}}, "distances");
    }
    return corners_from_distances(distances);
  }
  require(find(entry, "width") || find(entry, "length"),
          R"(it needs "width" and "length", or "metres", or "distances")");
  const float width = length(entry, "width");
  const float depth = length(entry, "length");
  return {{{0, 0}, {width, 0}, {width, depth}, {0, depth}}};
}

void read_ground(const Json& entry, ZoneList& list) {
  with_context("ground", [&] {
    const Quadrilateral picture = four_points(entry, "points");
    list.ground.emplace(picture, metres_of(entry));
    list.ground_definition = entry.dump();
  });
  note_unknown_keys(entry, kGroundKeys, list);
}

}  // namespace

void ZoneList::add_file(const std::string& path) {
  with_context("The zone file " + path, [&] {
    const Json file = parse(read_file(path, kMaxMib));
    const Json* areas = find(file, "zones");
    const Json* wires = find(file, "tripwires");
    const Json* plane = find(file, "ground");
    require(areas || wires || plane,
            R"(it must be an object with the arrays "zones" or "tripwires", or with "ground")");
    if (plane) read_ground(*plane, *this);
    if (areas) add_entries(Kind::zone, *areas, *this);
    if (wires) add_entries(Kind::tripwire, *wires, *this);
    note_unknown_keys(file, std::array<std::string_view, 3>{"zones", "tripwires", "ground"}, *this);
  });
}

void ZoneList::add_inline(Kind kind, std::string_view json) {
  with_context(fmt::format("The property {}s", name_of(kind)), [&] {
    require(json.size() <= kMaxMib << 20, "it is larger than {} MiB", kMaxMib);
    add_entries(kind, parse(json), *this);
  });
}

void ZoneList::set_ground(std::string_view json) {
  with_context("The property ground", [&] { read_ground(parse(json), *this); });
}

std::string_view name_of(Kind kind) { return kind == Kind::zone ? "zone" : "tripwire"; }

std::string name_of(const Zone& zone) {
  return fmt::format(R"({} "{}")", name_of(zone.state.kind), zone.state.id);
}

Point first_scale(std::span<const Point> points, Size picture, std::string_view name) {
  // A shape in fractions may reach past the picture's edge, and none in pixels is this small.
  constexpr float kOverhang = 0.5F;
  const Box extent = box_around(points);
  const Box all = box_of(picture);
  if (std::min(extent.left, extent.top) >= -kOverhang &&
      std::max(extent.right, extent.bottom) <= 1 + kOverhang) {
    return {all.right, all.bottom};
  }
  const Box seen = intersection(extent, all);
  require(seen.width() >= 0 && seen.height() >= 0,
          "The {} is not in the picture. Give its points in pixels of {}x{}, or in fractions from "
          "0 to 1.",
          name, picture.width, picture.height);
  return {1, 1};
}

void stretch(Zone& zone, Point factors) {
  for (Point& point : zone.state.points) point = stretched(point, factors);
  if (zone.heading) zone.heading = stretched(*zone.heading, factors);
  if (!zone.circle || factors.x != factors.y) return zone.circle.reset();  // Its polygon will do.
  zone.circle = {stretched(zone.circle->centre, factors), zone.circle->radius * factors.x};
}

}  // namespace clnn::gst
