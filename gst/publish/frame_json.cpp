#include "gst/publish/frame_json.h"

#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "gst/meta/objects.h"
#include "gst/publish/json_writer.h"

namespace clnn::gst {
namespace {

// An attribute with one of these names would hide a field of the object's.
constexpr auto kObjectKeys = std::to_array<std::string_view>(
    {"x", "y", "w", "h", "region_id", "parent_id", "roi_type", "id", "predicted", "detection",
     "rotated_box", "keypoints", "segmentations", "zone_violations", "tripwire_crossings",
     "dwell_times", "tensors"});

std::string utc_text(int64_t microseconds) {
  const std::time_t seconds = microseconds / 1'000'000;
  std::tm time{};
  gmtime_r(&seconds, &time);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", time.tm_year + 1900,
                     time.tm_mon + 1, time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec,
                     microseconds / 1000 % 1000);
}

const Skeleton& skeleton_of(const Object& object) {
  static const Skeleton none;
  return object.skeleton ? *object.skeleton : none;
}

class FrameWriter : public JsonWriter {
 public:
  FrameWriter(Size resolution, bool with_tensors)
      : resolution_(resolution), with_tensors_(with_tensors) {}

  void results(const PublishedFrame& frame) {
    const Findings& findings = frame.results.findings;
    key("objects").array([&] {
      for (const Object& each : frame.objects) object([&] { object_fields(each); });
      if (findings.attributes.empty()) return;
      object([&] {
        rectangle({0, 0, resolution_.width, resolution_.height});
        attributes(findings);
      });
    });
    segmentations(findings);
    counts("zones", ZoneState::Kind::zone, frame.results.zones);
    counts("tripwires", ZoneState::Kind::tripwire, frame.results.zones);
    if (with_tensors_) key("tensors").array([&] { tensors(findings); });
  }

 private:
  void objects_unless_empty(std::string_view name, const auto& items, auto write_fields) {
    if (items.empty()) return;
    key(name).array(items, [&](const auto& item) { object([&] { write_fields(item); }); });
  }

  void rectangle(const Rect& rect) {
    field("x", rect.x);
    field("y", rect.y);
    field("w", rect.width);
    field("h", rect.height);
  }

  void fractions(const Box& box) {
    key("bounding_box").object([&] {
      field("x_min", double{box.left} / resolution_.width);
      field("y_min", double{box.top} / resolution_.height);
      field("x_max", double{box.right} / resolution_.width);
      field("y_max", double{box.bottom} / resolution_.height);
    });
  }

  void pixels(std::string_view name, float value) { field(name, std::round(value * 100.0) / 100); }

  void model_name(const std::string& name) {
    if (!name.empty()) key("model").object([&] { field("name", name); });
  }

  void object_fields(const Object& found) {
    rectangle(whole_pixels(found.box));
    field("region_id", found.region_id);
    field("parent_id", found.parent_id);
    field_unless_empty("roi_type", found.label);
    field("id", found.track_id);
    if (found.predicted) key("predicted").raw("true");
    key("detection").object([&] {
      field_unless_empty("label", found.label);
      field("label_id", found.label_id);
      field("confidence", found.confidence);
      fractions(found.box);
    });
    if (found.turned) turned_box(*found.turned);
    keypoints(found);
    attributes(found.findings);
    segmentations(found.findings);
    zone_events(found);
    if (!with_tensors_) return;
    key("tensors").array([&] {
      if (!found.keypoints.empty()) keypoint_tensor(found);
      if (found.mask) object([&] { mask_fields("mask", "instance_segmentation", *found.mask); });
      tensors(found.findings);
    });
  }

  void turned_box(const TurnedBox& box) {
    key("rotated_box").object([&] {
      pixels("center_x", box.centre.x);
      pixels("center_y", box.centre.y);
      pixels("w", box.width);
      pixels("h", box.height);
      field("rotation", box.angle);
    });
  }

  void keypoints(const Object& found) {
    const std::vector<std::string>& names = skeleton_of(found).names;
    objects_unless_empty("keypoints", found.keypoints, [&](const Keypoint& point) {
      const size_t index = &point - found.keypoints.data();
      if (index < names.size()) field("name", names[index]);
      pixels("x", point.at.x);
      pixels("y", point.at.y);
      field("confidence", point.confidence);
    });
  }

  void attributes(const Findings& findings) {
    for (const Attribute& attribute : findings.attributes) {
      const bool taken = std::ranges::count(kObjectKeys, attribute.name) > 0;
      key(taken ? "attribute:" + attribute.name : attribute.name).object([&] {
        if (attribute.embedding.empty()) field("label", attribute.label);
        field("label_id", attribute.label_id);
        field("confidence", attribute.confidence);
        model_name(attribute.model);
      });
    }
  }

  void segmentations(const Findings& findings) {
    objects_unless_empty("segmentations", findings.segmentations, [&](const Segmentation& each) {
      model_name(each.model);
      key("classes").array([&] { class_areas(each); });
    });
  }

  void class_areas(const Segmentation& segmentation) {
    const std::vector<uint8_t>& cells = *segmentation.classes.cells;
    std::array<int, 256> counts{};
    for (const uint8_t cell : cells) ++counts[cell];
    for (int id = 0; id < std::ssize(counts); ++id) {
      if (counts[id] == 0) continue;
      const double fraction = counts[id] / static_cast<double>(cells.size());
      object([&] {
        const auto& labels = segmentation.labels;
        if (labels && id < std::ssize(*labels)) field("label", (*labels)[id]);
        field("label_id", id);
        field("area", int64_t{std::llround(fraction * segmentation.classes.area.area())});
        field("fraction", fraction);
      });
    }
  }

  void zone_events(const Object& found) {
    if (!found.zones.empty()) {
      key("zone_violations").array(found.zones, [&](const ZoneVisit& visit) { value(visit.zone); });
    }
    objects_unless_empty("tripwire_crossings", found.crossings, [&](const Crossing& crossing) {
      field("tripwire_id", crossing.tripwire);
      field("direction", crossing.direction);
    });
    std::vector<const ZoneVisit*> timed;
    for (const ZoneVisit& visit : found.zones) {
      if (visit.dwell) timed.push_back(&visit);
    }
    objects_unless_empty("dwell_times", timed, [&](const ZoneVisit* visit) {
      field("zone_id", visit->zone);
      field("dwell_time_sec", visit->dwell->seconds);
      field("first_seen_timestamp_sec", visit->dwell->first_seen_seconds);
    });
  }

  void counts(std::string_view name, ZoneState::Kind kind, const std::vector<ZoneState>& all) {
    std::vector<const ZoneState*> of_kind;
    for (const ZoneState& zone : all) {
      if (zone.kind == kind) of_kind.push_back(&zone);
    }
    objects_unless_empty(name, of_kind, [&](const ZoneState* zone) {
      if (kind == ZoneState::Kind::zone) {
        field("zone_id", zone->id);
        field("inside", zone->inside);
        field("entered", zone->entered);
      } else {
        field("tripwire_id", zone->id);
        field("forward", zone->forward);
        field("backward", zone->backward);
      }
    });
  }

  void tensor_head(std::string_view name, std::string_view type, std::string_view precision,
                   const Shape& shape) {
    field("name", name);
    field("type", type);
    field("precision", precision);
    key("dims").array(shape, [&](int64_t extent) { value(extent); });
  }

  void real_data(const std::vector<float>& numbers) {
    key("data").array(numbers, [&](float number) { exact(number); });
  }

  void mask_fields(std::string_view name, std::string_view type, const Mask& mask) {
    tensor_head(name, type, "U8", {mask.size.height, mask.size.width});
    fractions(mask.area);
    key("data").array(*mask.cells, [&](int cell) { value(cell); });
  }

  // DL Streamer gives the points as fractions of the object's box.
  void keypoint_tensor(const Object& found) {
    const Box& box = found.box;
    object([&] {
      tensor_head("keypoints", "keypoints", "FP32", {std::ssize(found.keypoints), 2});
      key("data").array(found.keypoints, [&](const Keypoint& point) {
        value((point.at.x - box.left) / (box.right - box.left));
        value((point.at.y - box.top) / (box.bottom - box.top));
      });
      key("confidence").array(found.keypoints, [&](const Keypoint& at) { value(at.confidence); });
      const Skeleton& skeleton = skeleton_of(found);
      key("point_names").array(skeleton.names, [&](const std::string& name) { value(name); });
      key("point_connections").array(skeleton.edges, [&](const std::pair<int, int>& edge) {
        value(edge.first);
        value(edge.second);
      });
    });
  }

  void tensors(const Findings& findings) {
    for (const Attribute& attribute : findings.attributes) {
      if (attribute.embedding.empty()) continue;
      object([&] {
        tensor_head(attribute.name, "embedding", "FP32", {std::ssize(attribute.embedding)});
        field_unless_empty("model_name", attribute.model);
        real_data(attribute.embedding);
      });
    }
    for (const Segmentation& segmentation : findings.segmentations) {
      object([&] {
        mask_fields("classes", "semantic_segmentation", segmentation.classes);
        field_unless_empty("model_name", segmentation.model);
      });
    }
    for (const RawTensor& tensor : findings.tensors) object([&] { raw_tensor_fields(tensor); });
  }

  void raw_tensor_fields(const RawTensor& tensor) {
    const bool real = tensor.value->numeric() == Numeric::real;
    tensor_head(tensor.id, "raw", real ? "FP32" : "I64", tensor.value->shape());
    field_unless_empty("model_name", tensor.model);
    field("layer_name", tensor.name);
    if (real) return real_data(tensor.value->reals());
    key("data").array(tensor.value->integers(), [&](int64_t number) { value(number); });
  }

  Size resolution_;
  bool with_tensors_;
};

}  // namespace

FrameJson::FrameJson(std::string source, const std::string& tags, bool with_tensors)
    : source_(std::move(source)), with_tensors_(with_tensors) {
  if (tags.empty()) return;
  const auto parsed = nlohmann::ordered_json::parse(tags, nullptr, false);
  require(!parsed.is_discarded(), R"(tags must be JSON, such as {{"door":"north"}}, but is: {})",
          tags);
  tags_ = parsed.dump();
}

std::string FrameJson::format(const PublishedFrame& frame) const {
  FrameWriter json(frame.resolution, with_tensors_);
  json.object([&] {
    json.field("frame", frame.number);
    json.field("timestamp", frame.timestamp_ns);
    if (frame.system_time_us) json.field("system_timestamp", utc_text(*frame.system_time_us));
    if (frame.sender_time_ns) {
      json.key("rtp").object(
          [&] { json.field("sender_ntp_unix_timestamp_ns", frame.sender_time_ns); });
    }
    json.field_unless_empty("source", source_);
    if (!tags_.empty()) json.key("tags").raw(tags_);
    json.key("resolution").object([&] {
      json.field("width", frame.resolution.width);
      json.field("height", frame.resolution.height);
    });
    if (frame.results.skipped) json.key("skipped").raw("true");
    json.results(frame);
  });
  return json.take();
}

}  // namespace clnn::gst
