#include "gst/meta/attacher.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/base/error.h"
#include "gst/meta/copies.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/record.h"
#include "gst/meta/regions.h"
#include "gst/meta/remap.h"
#include "gst/support/subtype.h"

namespace clnn::gst {
namespace {

using Json = nlohmann::json;

template <typename T>
std::optional<T> optional_at(const Json& fields, const char* name) {
  const auto value = fields.find(name);
  return value == fields.end() || value->is_null() ? std::nullopt : std::optional(value->get<T>());
}

// A field that is absent has not changed.
template <typename T>
void change(const Json& fields, const char* name, std::optional<T>& value) {
  if (fields.contains(name)) value = optional_at<T>(fields, name);
}

Box box_in(const Json& numbers) {
  const auto [x, y, width, height] = numbers.get<std::array<float, 4>>();
  return {x, y, x + width, y + height};
}

template <typename T>
T kept(const std::vector<T>& old, const Json& index) {
  return old.at(index.get<size_t>());
}

Attribute kept(const std::vector<Attribute>& old, const Json& name) {
  const auto found = std::ranges::find(old, name.get<std::string>(), &Attribute::name);
  require(found != old.end(), "There is no attribute {}", name.dump());
  return *found;
}

// In the new list, a name or an index stands for an old item.
template <typename T, typename Read>
void change(const Json& fields, const char* name, std::vector<T>& items, Read read) {
  if (!fields.contains(name)) return;
  const std::vector<T> old = std::exchange(items, {});
  for (const Json& each : fields.at(name))
    items.push_back(each.is_object() ? read(each) : kept(old, each));
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> arrays) : arrays_(arrays) {}

  void change_findings(const Json& fields, Findings& to) const {
    change(fields, "attributes", to.attributes,
           [this](const Json& each) { return attribute(each); });
    change(fields, "segmentations", to.segmentations, [this](const Json& each) {
      return Segmentation{each.at("model"), mask(each.at("classes")),
                          std::make_shared<const std::vector<std::string>>(
                              each.at("labels").get<std::vector<std::string>>())};
    });
    change(fields, "tensors", to.tensors, [this](const Json& each) {
      const std::string name = each.at("name");
      return RawTensor{.name = name,
                       .id = name,
                       .value = std::make_shared<const HostTensor>(tensor(each.at("array")))};
    });
  }

  void change_object(const Json& fields, Object& to) const {
    if (fields.contains("label")) {
      to.label = fields.at("label");
      to.label_id.reset();
    }
    if (fields.contains("label") || fields.contains("track_id")) to.track = {};
    change(fields, "label_id", to.label_id);
    change(fields, "confidence", to.confidence);
    change(fields, "track_id", to.track_id);
    change(fields, "parent_id", to.parent_id);
    change_place(fields, to);
    if (fields.contains("mask")) {
      to.mask = fields.at("mask").is_null() ? std::nullopt : std::optional(mask(fields.at("mask")));
    }
    if (fields.contains("keypoints")) set_keypoints(fields.at("keypoints"), to);
    change_findings(fields, to.findings);
  }

 private:
  static void change_place(const Json& fields, Object& to) {
    if (!fields.contains("box") && !fields.contains("rotated_box")) return;
    to.turned.reset();
    to.detected.reset();
    if (fields.contains("box")) to.box = box_in(fields.at("box"));
    if (const auto turned = optional_at<std::array<float, 5>>(fields, "rotated_box")) {
      const auto [x, y, width, height, angle] = *turned;
      to.turned = {{x, y}, width, height, angle};
      to.box = box_around(to.turned->corners());
    }
  }

  std::span<const std::byte> bytes_of(const Json& array) const {
    const size_t start = array.at("start");
    const size_t count = array.at("bytes");
    require(start <= arrays_.size() && count <= arrays_.size() - start,
            "An array's bytes are missing");
    return arrays_.subspan(start, count);
  }

  HostTensor tensor(const Json& array) const {
    const DataType type = array.at("type") == "int64" ? DataType::i64 : DataType::f32;
    return HostTensor::from_bytes(array.at("shape").get<Shape>(), type, bytes_of(array));
  }

  Mask mask(const Json& fields) const {
    const auto [height, width] = fields.at("cells").at("shape").get<std::array<int, 2>>();
    const std::span bytes = bytes_of(fields.at("cells"));
    const Box area = box_in(fields.at("box"));
    require(
        width > 0 && height > 0 && std::ssize(bytes) == int64_t{width} * height && area.area() > 0,
        "A mask needs rows and columns of cells, and a box that is not empty");
    const auto* cells = reinterpret_cast<const uint8_t*>(bytes.data());
    return {area,
            {width, height},
            std::make_shared<const std::vector<uint8_t>>(cells, cells + bytes.size())};
  }

  Attribute attribute(const Json& fields) const {
    const Json& embedding = fields.at("embedding");
    return {.name = fields.at("name"),
            .label = fields.at("label"),
            .label_id = optional_at<int>(fields, "label_id"),
            .confidence = optional_at<float>(fields, "confidence"),
            .embedding = embedding.is_null() ? std::vector<float>() : tensor(embedding).reals()};
  }

  static void set_keypoints(const Json& points, Object& to) {
    Skeleton skeleton;
    to.keypoints.clear();
    for (const Json& point : points) {
      to.keypoints.push_back({{point.at(1), point.at(2)}, point.at(3)});
      if (!point.at(0).is_null()) skeleton.names.push_back(point.at(0));
    }
    require(skeleton.names.empty() || skeleton.names.size() == points.size(),
            "Name all of an object's keypoints, or none");
    // Points that were only moved keep their model's edges.
    if (!to.skeleton || to.skeleton->names != skeleton.names)
      to.skeleton = std::make_shared<const Skeleton>(std::move(skeleton));
  }

  std::span<const std::byte> arrays_;
};

// Whether update_objects() can store it in every form of metadata.
bool is_update(const Json& fields, const Object& old) {
  const auto is_given = [&](const char* name) { return fields.contains(name); };
  return !(old.mask && is_given("mask")) &&
         std::ranges::none_of(
             std::array{"label", "label_id", "confidence", "parent_id", "box", "rotated_box"},
             is_given);
}

// GstAnalytics can neither change nor remove an item, so all of it goes, with the frame's findings.
void remove_objects(GstBuffer* buffer, Size picture) {
  attach_objects(buffer, picture, {});  // The record is then there, and up to date.
  Record record = *stored_record(buffer);
  record.entries.clear();
  record.frame.findings.attributes.clear();
  record.frame.findings.segmentations.clear();
  record.analytics_length = 0;
  for (RegionMeta* region : regions_of(buffer)) gst_buffer_remove_meta(buffer, &region->meta);
  if (const GType analytics = g_type_from_name("GstAnalyticsRelationMetaAPI")) {
    while (GstMeta* meta = gst_buffer_get_meta(buffer, analytics))
      gst_buffer_remove_meta(buffer, meta);
  }
  store_record(buffer, std::move(record));
}

// Attaching renumbers them, so parents go before their children. One that is gone leaves orphans.
void replace_objects(GstBuffer* buffer, Size picture, std::vector<Object> objects) {
  remove_objects(buffer, picture);
  std::erase_if(objects, [&](Object& each) { return !clip(each.box, picture); });
  std::set<int> present;
  for (const Object& object : objects) present.insert(object.region_id);
  for (Object& object : objects) {
    if (object.parent_id && !present.contains(*object.parent_id)) object.parent_id.reset();
  }
  std::map<int, int> new_ids;
  while (!objects.empty()) {
    const auto waiting = std::ranges::stable_partition(objects, [&](const Object& each) {
      return !each.parent_id || new_ids.contains(*each.parent_id);
    });
    const std::span ready(objects.begin(), waiting.begin());
    if (ready.empty()) fail("Region {} is its own ancestor", *objects.front().parent_id);
    for (Object& object : ready) {
      if (object.parent_id) object.parent_id = new_ids.at(*object.parent_id);
    }
    attach_objects(buffer, picture, ready);
    const std::vector<Object> all = read_objects(buffer, picture);
    for (size_t i = 0; i < ready.size(); ++i) {
      new_ids[ready[i].region_id] = all.at(all.size() - ready.size() + i).region_id;
    }
    objects.erase(objects.begin(), waiting.begin());
  }
}

// `listed` has all that the frame is to keep, and the new ones.
void change_objects(GstBuffer* buffer, Size picture, const Json& listed, const Reader& reader) {
  constexpr int kNew = -1;
  const std::vector<Object> old = read_objects(buffer, picture);
  std::map<int, size_t> places;
  for (size_t place = 0; place < old.size(); ++place) places[old[place].region_id] = place;
  std::vector<Object> objects;
  bool only_adds = listed.size() >= old.size();
  for (const Json& fields : listed) {
    Object object{.region_id = kNew};
    if (const auto id = optional_at<int>(fields, "region_id")) {
      require(places.contains(*id), "The frame has no region {}. A new object has None", *id);
      object = old[places[*id]];
      only_adds = only_adds && places[*id] == objects.size() && is_update(fields, object);
    } else {
      only_adds = only_adds && objects.size() >= old.size();
    }
    reader.change_object(fields, object);
    if (const auto parent = optional_at<int>(fields, "parent_id")) {
      require(places.contains(*parent), "The frame has no region {} to be a parent", *parent);
    }
    objects.push_back(std::move(object));
  }
  if (!only_adds) return replace_objects(buffer, picture, std::move(objects));
  // This keeps the region ids, and all that other elements have put on the regions.
  update_objects(buffer, picture, std::span(objects).first(old.size()));
  attach_objects(buffer, picture, std::span(objects).subspan(old.size()));
}

void attach(GstBuffer* buffer, const Json& fields, const Reader& reader) {
  const Size picture{fields.at("width"), fields.at("height")};
  FrameResults results = read_frame_results(buffer, picture);
  reader.change_findings(fields, results.findings);
  change_objects(buffer, picture, fields.at("objects"), reader);
  write_frame_results(buffer, picture, results);
}

GstBuffer* on_attach(GObject* attacher, GstBuffer* original, const char* json, GBytes* arrays) try {
  require(original && json && arrays, "attach needs a buffer, a text and bytes");
  const auto* bytes = static_cast<const std::byte*>(g_bytes_get_data(arrays, nullptr));
  Ref<GstBuffer> buffer = make_writable(share(original));
  attach(buffer.get(), Json::parse(json), Reader({bytes, g_bytes_get_size(arrays)}));
  return buffer.release();
} catch (const std::exception& error) {
  g_signal_emit_by_name(attacher, "refused", error.what());
  return nullptr;
}

}  // namespace

GType attacher_type() {
  static const GType type =
      register_subtype(G_TYPE_OBJECT, "GstClnnAttacher", [](gpointer methods, gpointer) {
        g_signal_new_class_handler("attach", G_TYPE_FROM_CLASS(methods),
                                   static_cast<GSignalFlags>(G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION),
                                   G_CALLBACK(on_attach), nullptr, nullptr, nullptr,
                                   GST_TYPE_BUFFER, 3, GST_TYPE_BUFFER, G_TYPE_STRING,
                                   G_TYPE_BYTES);
        g_signal_new("refused", G_TYPE_FROM_CLASS(methods), G_SIGNAL_RUN_LAST, 0, nullptr, nullptr,
                     nullptr, G_TYPE_NONE, 1, G_TYPE_STRING);
      });
  return type;
}

}  // namespace clnn::gst
