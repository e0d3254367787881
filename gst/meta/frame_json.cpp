#include "gst/meta/frame_json.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/base/error.h"
#include "gst/meta/objects.h"

namespace clnn::gst {
namespace {

using Json = nlohmann::ordered_json;

// Copying and writing JSON take stack for each level.
constexpr int kMaxTagDepth = 64;

// An attribute with one of these names would hide a field of the object's.
constexpr auto kObjectKeys = std::to_array<std::string_view>({"x",
                                                              "y",
                                                              "w",
                                                              "h",
                                                              "region_id",
                                                              "parent_id",
                                                              "roi_type",
                                                              "id",
                                                              "predicted",
                                                              "detection",
                                                              "rotated_box",
                                                              "keypoints",
                                                              "segmentations",
                                                              "maps",
                                                              "zone_violations",
                                                              "tripwire_crossings",
                                                              "dwell_times",
                                                              "tensors",
                                                              "settled_label",
                                                              "position_m",
                                                              "speed_mps"});

// An ordered object copies all that it holds whenever it grows.
Json object_with_room(size_t fields) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(fields);
  return object;
}

// A field with nothing to say is left out.
template <typename T>
void add(Json& to, const char* name, const std::optional<T>& content) {
  if (content) to[name] = *content;
}
void add(Json& to, const char* name, const std::string& text) {
  if (!text.empty()) to[name] = text;
}

double rounded(double number) { return std::round(number * 1e6) / 1e6; }
double thousandths(double number) { return std::round(number * 1e3) / 1e3; }
double pixels(float number) { return std::round(number * 100.0) / 100; }

// So that 0.6F is not written as 0.6000000238418579.
Json shortest(const std::vector<float>& numbers) {
  std::vector<double> widened(numbers.size());
  std::array<char, 32> digits{};
  for (size_t i = 0; i < numbers.size(); ++i) {
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), numbers[i]).ptr;
    std::from_chars(digits.data(), end, widened[i]);
  }
  return widened;
}

void add_class(Json& to, std::optional<int> label_id, std::optional<float> confidence) {
  add(to, "label_id", label_id);
  if (confidence) to["confidence"] = rounded(*confidence);
}

void add_model(Json& to, const std::string& name) {
  if (!name.empty()) to["model"]["name"] = name;
}

Json rectangle(const Rect& rect) {
  Json fields = object_with_room(kObjectKeys.size());
  fields["x"] = rect.x;
  fields["y"] = rect.y;
  fields["w"] = rect.width;
  fields["h"] = rect.height;
  return fields;
}

Json fractions(const Box& box, Size picture) {
  Json edges = object_with_room(4);
  edges["x_min"] = rounded(double{box.left} / picture.width);
  edges["y_min"] = rounded(double{box.top} / picture.height);
  edges["x_max"] = rounded(double{box.right} / picture.width);
  edges["y_max"] = rounded(double{box.bottom} / picture.height);
  return edges;
}

const Skeleton& skeleton_of(const Object& object) {
  static const Skeleton none;
  return object.skeleton ? *object.skeleton : none;
}

void add_shape(Json& to, const Object& object) {
  if (const auto& box = object.rotated) {
    to["rotated_box"] = {{"center_x", pixels(box->centre.x)},
                         {"center_y", pixels(box->centre.y)},
                         {"w", pixels(box->width)},
                         {"h", pixels(box->height)},
                         {"rotation", rounded(box->angle)}};
  }
  const std::vector<std::string>& names = skeleton_of(object).names;
  for (size_t i = 0; i < object.keypoints.size(); ++i) {
    Json& point = to["keypoints"].emplace_back(object_with_room(4));
    if (i < names.size()) point["name"] = names[i];
    point["x"] = pixels(object.keypoints[i].at.x);
    point["y"] = pixels(object.keypoints[i].at.y);
    point["confidence"] = rounded(object.keypoints[i].confidence);
  }
}

void add_attributes(Json& to, const Findings& findings) {
  for (const Attribute& attribute : findings.attributes) {
    const bool taken = std::ranges::count(kObjectKeys, attribute.name) > 0;
    Json& fields = to[taken ? "attribute:" + attribute.name : attribute.name] = object_with_room(6);
    if (attribute.embedding.empty()) fields["label"] = attribute.label;
    add(fields, "settled", attribute.settled);
    if (attribute.value) fields["value"] = shortest({*attribute.value})[0];
    add_class(fields, attribute.label_id, attribute.confidence);
    add_model(fields, attribute.model);
  }
}

void add_class_areas(Json& to, const Findings& findings) {
  for (const auto& [model, mask, labels] : findings.segmentations) {
    Json& entry = to["segmentations"].emplace_back();
    add_model(entry, model);
    Json& classes = entry["classes"] = Json::array();
    std::array<int, 256> counts{};
    for (const uint8_t cell : *mask.cells) ++counts[cell];
    for (int id = 0; id < std::ssize(counts); ++id) {
      if (counts[id] == 0) continue;
      const double fraction = counts[id] / static_cast<double>(mask.cells->size());
      Json& fields = classes.emplace_back();
      if (labels && id < std::ssize(*labels)) fields["label"] = (*labels)[id];
      fields["label_id"] = id;
      fields["area"] = std::llround(fraction * mask.area.area());
      fields["fraction"] = rounded(fraction);
    }
  }
}

void add_map_summaries(Json& to, const Findings& findings) {
  for (const auto& [model, kind, grid] : findings.maps) {
    Json& entry = to["maps"].emplace_back();
    add_model(entry, model);
    entry["kind"] = name_of(kind);
    const std::vector<float>& values = *grid.cells;
    if (values.empty()) continue;
    const auto [least, most] = std::ranges::minmax(values);
    entry["min"] = rounded(least);
    entry["max"] = rounded(most);
    entry["mean"] = rounded(std::accumulate(values.begin(), values.end(), 0.0) /
                            static_cast<double>(values.size()));
  }
}

void add_zone_events(Json& to, const Object& object) {
  for (const ZoneVisit& visit : object.zones) to["zone_violations"].push_back(visit.zone);
  for (const auto& [tripwire, direction] : object.crossings)
    to["tripwire_crossings"].push_back({{"tripwire_id", tripwire}, {"direction", direction}});
  for (const auto& [zone, dwell, visit_seconds] : object.zones) {
    if (!dwell) continue;
    to["dwell_times"].push_back({{"zone_id", zone},
                                 {"dwell_time_sec", rounded(dwell->seconds)},
                                 {"first_seen_timestamp_sec", rounded(dwell->first_seen_seconds)}});
  }
}

void add_ground(Json& to, const Object& object) {
  if (!object.ground) return;
  to["position_m"] = {thousandths(object.ground->metres.x), thousandths(object.ground->metres.y)};
  if (const auto speed = object.ground->speed_mps) to["speed_mps"] = thousandths(*speed);
}

void add_counts(Json& to, const std::vector<ZoneState>& all) {
  for (const ZoneState& zone : all) {
    const bool is_zone = zone.kind == ZoneState::Kind::zone;
    const auto numbers = [&](const auto& counts) {
      return is_zone ? Json{{"inside", counts.inside}, {"entered", counts.entered}}
                     : Json{{"forward", counts.forward}, {"backward", counts.backward}};
    };
    Json& fields = to[is_zone ? "zones" : "tripwires"].emplace_back(object_with_room(5));
    fields[is_zone ? "zone_id" : "tripwire_id"] = zone.id;
    fields.update(numbers(zone));
    add(fields, "crowded", zone.crowded);
    for (const auto& [label, counts] : zone.classes) fields["classes"][label] = numbers(counts);
  }
}

// With room for the rest of its fields, so that its data is never copied.
Json tensor(const std::string& name, const char* type, const char* precision, const Shape& shape,
            const std::string& model = {}) {
  Json fields = object_with_room(8);
  fields.update({{"name", name}, {"type", type}, {"precision", precision}, {"dims", shape}});
  add(fields, "model_name", model);
  return fields;
}

Json mask_tensor(const char* name, const char* type, const Mask& mask, Size picture,
                 const std::string& model = {}) {
  Json fields = tensor(name, type, "U8", {mask.size.height, mask.size.width}, model);
  fields["bounding_box"] = fractions(mask.area, picture);
  fields["data"] = *mask.cells;
  return fields;
}

// DL Streamer gives the points as fractions of the object's box.
Json keypoint_tensor(const Object& object) {
  const Box& box = object.box;
  Json fields = tensor("keypoints", "keypoints", "FP32", {std::ssize(object.keypoints), 2});
  for (const auto& [at, confidence] : object.keypoints) {
    fields["data"].push_back(rounded((at.x - box.left) / (box.right - box.left)));
    fields["data"].push_back(rounded((at.y - box.top) / (box.bottom - box.top)));
    fields["confidence"].push_back(rounded(confidence));
  }
  fields["point_names"] = skeleton_of(object).names;
  Json& ends = fields["point_connections"] = Json::array();
  for (const auto& [from, to] : skeleton_of(object).edges) ends.insert(ends.end(), {from, to});
  return fields;
}

void append_tensors(Json& list, const Findings& findings, Size picture) {
  for (const Attribute& each : findings.attributes) {
    if (each.embedding.empty()) continue;
    list.emplace_back(tensor(each.name, "embedding", "FP32", {std::ssize(each.embedding)},
                             each.model))["data"] = shortest(each.embedding);
  }
  for (const Segmentation& each : findings.segmentations)
    list.push_back(
        mask_tensor("classes", "semantic_segmentation", each.classes, picture, each.model));
  for (const auto& [model, kind, grid] : findings.maps) {
    Json& fields = list.emplace_back(
        tensor(name_of(kind), "map", "FP32", {grid.size.height, grid.size.width}, model));
    fields["bounding_box"] = fractions(grid.area, picture);
    fields["data"] = shortest(*grid.cells);
  }
  for (const auto& [model, name, id, value] : findings.tensors) {
    const bool real = value->numeric() == Numeric::real;
    Json& fields =
        list.emplace_back(tensor(id, "raw", real ? "FP32" : "I64", value->shape(), model));
    fields["layer_name"] = name;
    fields["data"] = real ? shortest(value->reals()) : Json(value->integers());
  }
}

Json object_json(const Object& object, Size picture, bool with_tensors) {
  Json fields = rectangle(whole_pixels(object.box));
  fields["region_id"] = object.region_id;
  add(fields, "parent_id", object.parent_id);
  add(fields, "roi_type", object.label);
  add(fields, "id", object.track_id);
  add(fields, "settled_label", object.track.settled_label);
  if (object.predicted) fields["predicted"] = true;
  Json& detection = fields["detection"] = object_with_room(4);
  add(detection, "label", object.label);
  add_class(detection, object.label_id, object.confidence);
  detection["bounding_box"] = fractions(object.box, picture);
  add_shape(fields, object);
  add_attributes(fields, object.findings);
  add_class_areas(fields, object.findings);
  add_map_summaries(fields, object.findings);
  add_zone_events(fields, object);
  add_ground(fields, object);
  if (!with_tensors) return fields;
  Json& tensors = fields["tensors"] = Json::array();
  if (!object.keypoints.empty()) tensors.push_back(keypoint_tensor(object));
  if (object.mask)
    tensors.push_back(mask_tensor("mask", "instance_segmentation", *object.mask, picture));
  append_tensors(tensors, object.findings, picture);
  return fields;
}

}  // namespace

std::string utc_text(int64_t microseconds_since_1970) {
  return fmt::format("{:%FT%T}.{:03}Z",
                     fmt::gmtime(std::time_t{microseconds_since_1970 / 1'000'000}),
                     microseconds_since_1970 / 1000 % 1000);
}

Json counts_json(const std::vector<ZoneState>& zones) {
  Json fields = Json::object();
  add_counts(fields, zones);
  return fields;
}

Json event_json(const SceneEvent& event) {
  Json fields = object_with_room(12);
  fields["type"] = name_of(event.type);
  add(fields, "zone_id", event.zone);
  add(fields, "tripwire_id", event.tripwire);
  add(fields, "track_id", event.track_id);
  add(fields, "label", event.label);
  fields["start_sec"] = thousandths(event.start_seconds);
  fields["end_sec"] = thousandths(event.end_seconds);
  fields["duration_sec"] = thousandths(event.duration_seconds);
  add(fields, "direction", event.direction);
  if (event.speed_mps) fields["speed_mps"] = thousandths(*event.speed_mps);
  add(fields, "objects", event.objects);
  for (const Attribute& attribute : event.attributes) {
    Json& settled = fields["attributes"][attribute.name];
    settled["label"] = attribute.label;
    add(settled, "label_id", attribute.label_id);
    if (attribute.value) settled["value"] = shortest({*attribute.value})[0];
  }
  return fields;
}

FrameJson::FrameJson(std::string source, const std::string& tags, bool with_tensors)
    : source_(std::move(source)), with_tensors_(with_tensors) {
  if (tags.empty()) return;
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    require(depth <= kMaxTagDepth, "tags is nested more than {} deep", kMaxTagDepth);
    return true;
  };
  tags_ = std::make_shared<const Json>(Json::parse(tags, limit_depth, /*allow_exceptions=*/false));
  require(!tags_->is_discarded(), R"(tags must be JSON, such as {{"door":"north"}}, but is: {})",
          tags);
}

std::string FrameJson::format(const PublishedFrame& frame) const {
  Json fields = object_with_room(15);
  add(fields, "frame", frame.number);
  add(fields, "timestamp", frame.timestamp_ns);
  if (frame.system_time_us) fields["system_timestamp"] = utc_text(*frame.system_time_us);
  if (frame.sender_time_ns) fields["rtp"]["sender_ntp_unix_timestamp_ns"] = *frame.sender_time_ns;
  add(fields, "source", source_);
  if (tags_) fields["tags"] = *tags_;
  const Size picture = frame.resolution;
  fields["resolution"] = {{"width", picture.width}, {"height", picture.height}};
  if (frame.is_end) fields["end"] = true;
  if (frame.results.skipped) fields["skipped"] = true;

  const Findings& findings = frame.results.findings;
  Json& objects = fields["objects"] = Json::array();
  for (const Object& object : frame.objects)
    objects.push_back(object_json(object, picture, with_tensors_));
  if (!findings.attributes.empty())
    add_attributes(objects.emplace_back(rectangle({0, 0, picture.width, picture.height})),
                   findings);
  add_class_areas(fields, findings);
  add_map_summaries(fields, findings);
  add_counts(fields, frame.results.zones);
  for (const SceneEvent& event : frame.events) fields["events"].push_back(event_json(event));
  if (with_tensors_) append_tensors(fields["tensors"] = Json::array(), findings, picture);
  return fields.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace clnn::gst
