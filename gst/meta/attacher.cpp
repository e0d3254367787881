#include "gst/meta/attacher.h"

#include <map>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "gst/meta/copies.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/support/subtype.h"

namespace clnn::gst {
namespace {

using Json = nlohmann::json;

template <typename T>
std::optional<T> optional_at(const Json& fields, const char* name) {
  const Json& value = fields.at(name);
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

Box box_in(const Json& numbers) {
  const auto [x, y, width, height] = numbers.get<std::array<float, 4>>();
  return {x, y, x + width, y + height};
}

// It takes the place of one with the same name.
template <typename Named>
void put(std::vector<Named>& all, Named one) {
  std::erase_if(all, [&](const Named& other) { return other.name == one.name; });
  all.push_back(std::move(one));
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> arrays) : arrays_(arrays) {}

  void add_findings(const Json& fields, Findings& to) const {
    for (const Json& each : fields.at("attributes")) put(to.attributes, attribute(each));
    for (const Json& each : fields.at("segmentations")) {
      to.segmentations.push_back({each.at("model"), mask(each.at("classes")),
                                  std::make_shared<const std::vector<std::string>>(
                                      each.at("labels").get<std::vector<std::string>>())});
    }
    for (const Json& each : fields.at("tensors")) {
      const std::string name = each.at("name");
      put(to.tensors, {.name = name,
                       .id = name,
                       .value = std::make_shared<const HostTensor>(tensor(each.at("array")))});
    }
  }

  // What can be added to an object that the frame has already.
  void add_details(const Json& fields, Object& to) const {
    if (const auto track = optional_at<uint64_t>(fields, "track_id")) to.track_id = track;
    if (!fields.at("mask").is_null()) to.mask = mask(fields.at("mask"));
    if (!fields.at("keypoints").empty()) set_keypoints(fields.at("keypoints"), to);
    add_findings(fields, to.findings);
  }

  Object new_object(const Json& fields) const {
    Object object{.box = box_in(fields.at("box")),
                  .label = fields.at("label"),
                  .label_id = optional_at<int>(fields, "label_id"),
                  .confidence = optional_at<float>(fields, "confidence"),
                  .parent_id = optional_at<int>(fields, "parent_id")};
    if (const auto turned = optional_at<std::array<float, 5>>(fields, "rotated_box")) {
      const auto [x, y, width, height, angle] = *turned;
      object.turned = {{x, y}, width, height, angle};
      object.box = box_around(object.turned->corners());
    }
    add_details(fields, object);
    return object;
  }

 private:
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

void attach(GstBuffer* buffer, const Json& fields, const Reader& reader) {
  const Size picture{fields.at("width"), fields.at("height")};
  std::map<int, Object> known;
  for (Object& object : read_objects(buffer, picture)) known[object.region_id] = std::move(object);
  std::vector<Object> changed;
  std::vector<Object> added;
  for (const Json& each : fields.at("objects")) {
    if (const auto id = optional_at<int>(each, "region_id")) {
      require(known.contains(*id), "The frame has no region {}. A new object has None", *id);
      require(!known[*id].mask || each.at("mask").is_null(), "Region {} has a mask already", *id);
      reader.add_details(each, known[*id]);
      changed.push_back(known[*id]);
    } else {
      added.push_back(reader.new_object(each));
    }
  }
  update_objects(buffer, picture, changed);
  attach_objects(buffer, picture, added);
  FrameResults results = read_frame_results(buffer, picture);
  reader.add_findings(fields, results.findings);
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
