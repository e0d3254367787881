#include "python/binding/changes.h"

#include <cmath>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/record.h"
#include "gst/meta/regions.h"
#include "gst/meta/remap.h"

namespace clnn::python {
namespace {

using namespace gst;

template <typename T>
std::optional<T> optional_at(const py::dict& fields, const char* name) {
  return fields.contains(name) ? fields[name].cast<std::optional<T>>() : std::nullopt;
}

// A field that is absent has not changed.
template <typename T>
void change(const py::dict& fields, const char* name, std::optional<T>& value) {
  if (fields.contains(name)) value = optional_at<T>(fields, name);
}

float finite(py::handle number) {
  const auto value = number.cast<float>();
  require(std::isfinite(value), "A box, keypoint or confidence to attach is not a finite number");
  return value;
}

std::optional<float> finite_or_none(py::handle number) {
  return number.is_none() ? std::nullopt : std::optional(finite(number));
}

template <size_t Count>
std::array<float, Count> numbers_in(py::handle sequence) {
  std::array<float, Count> numbers{};
  std::ranges::transform(sequence.cast<std::array<py::object, Count>>(), numbers.begin(), finite);
  return numbers;
}

Box box_in(py::handle numbers) {
  const auto [x, y, width, height] = numbers_in<4>(numbers);
  return {x, y, x + width, y + height};
}

// Its cells are a dense array of bytes.
Mask mask_in(py::handle mask) {
  const py::buffer_info cells = py::buffer(mask.attr("cells")).request();
  const Box area = box_in(mask.attr("box"));
  require(cells.size > 0 && area.area() > 0,
          "A mask needs rows and columns of cells, and a box that is not empty");
  const auto* first = static_cast<const uint8_t*>(cells.ptr);
  return {area,
          {static_cast<int>(cells.shape.at(1)), static_cast<int>(cells.shape.at(0))},
          std::make_shared<const std::vector<uint8_t>>(first, first + cells.size)};
}

Attribute attribute_in(const std::string& name, py::handle given) {
  Attribute attribute{.name = name,
                      .label = given.attr("label").cast<std::string>(),
                      .label_id = given.attr("label_id").cast<std::optional<int>>(),
                      .confidence = finite_or_none(given.attr("confidence")),
                      .value = finite_or_none(given.attr("value"))};
  if (!given.attr("embedding").is_none()) {
    const HostTensor embedding = to_tensor(given.attr("embedding"));
    for (int64_t i = 0; i < embedding.size(); ++i)
      attribute.embedding.push_back(static_cast<float>(embedding.at(i)));
  }
  return attribute;
}

Segmentation segmentation_in(const std::string& model, py::handle given) {
  const auto [mask, labels] = given.cast<std::pair<py::object, std::vector<std::string>>>();
  return {model, mask_in(mask), std::make_shared<const std::vector<std::string>>(labels)};
}

RawTensor tensor_in(const std::string& name, py::handle array) {
  return {.name = name, .id = name, .value = std::make_shared<const HostTensor>(to_tensor(array))};
}

// The new list has an old item's index, or a name and a value.
template <typename T>
void change(const py::dict& fields, const char* name, std::vector<T>& items,
            T (*read)(const std::string&, py::handle)) {
  if (!fields.contains(name)) return;
  const std::vector<T> old = std::exchange(items, {});
  for (const py::handle each : fields[name]) {
    if (py::isinstance<py::int_>(each)) {
      items.push_back(old.at(each.cast<size_t>()));
    } else {
      const auto [item_name, value] = each.cast<std::pair<std::string, py::object>>();
      items.push_back(read(item_name, value));
    }
  }
}

void change_findings(const py::dict& fields, Findings& to) {
  change(fields, "attributes", to.attributes, attribute_in);
  change(fields, "segmentations", to.segmentations, segmentation_in);
  change(fields, "tensors", to.tensors, tensor_in);
}

void change_place(const py::dict& fields, Object& to) {
  if (!fields.contains("box") && !fields.contains("rotated_box")) return;
  to.rotated.reset();
  to.detected.reset();
  if (fields.contains("box")) to.box = box_in(fields["box"]);
  if (const auto rotated = optional_at<py::object>(fields, "rotated_box")) {
    const auto [x, y, width, height, angle] = numbers_in<5>(*rotated);
    to.rotated = {{x, y}, width, height, angle};
    to.box = box_around(to.rotated->corners());
  }
}

void set_keypoints(py::handle points, Object& to) {
  Skeleton skeleton;
  to.keypoints.clear();
  for (const auto& [name, x, y, confidence] :
       points.cast<std::vector<std::array<py::object, 4>>>()) {
    to.keypoints.push_back({{finite(x), finite(y)}, finite(confidence)});
    if (!name.is_none()) skeleton.names.push_back(name.cast<std::string>());
  }
  require(skeleton.names.empty() || skeleton.names.size() == to.keypoints.size(),
          "Name all of an object's keypoints, or none");
  // Points that were only moved keep their model's edges.
  if (!to.skeleton || to.skeleton->names != skeleton.names)
    to.skeleton = std::make_shared<const Skeleton>(std::move(skeleton));
}

void change_object(const py::dict& fields, Object& to) {
  if (fields.contains("label")) {
    to.label = fields["label"].cast<std::string>();
    to.label_id.reset();
  }
  if (fields.contains("label") || fields.contains("track_id")) to.track = {};
  if (fields.contains("confidence")) to.confidence = finite_or_none(fields["confidence"]);
  change(fields, "label_id", to.label_id);
  change(fields, "track_id", to.track_id);
  change(fields, "parent_id", to.parent_id);
  change_place(fields, to);
  if (fields.contains("mask"))
    to.mask = fields["mask"].is_none() ? std::nullopt : std::optional(mask_in(fields["mask"]));
  if (fields.contains("keypoints")) set_keypoints(fields["keypoints"], to);
  change_findings(fields, to.findings);
}

// Whether update_objects() can store it in every form of metadata.
bool is_update(const py::dict& fields, const Object& old) {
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
void change_objects(GstBuffer* buffer, Size picture, const py::list& listed) {
  constexpr int kNew = -1;
  const std::vector<Object> old = read_objects(buffer, picture);
  std::map<int, size_t> places;
  for (size_t place = 0; place < old.size(); ++place) places[old[place].region_id] = place;
  std::vector<Object> objects;
  bool only_adds = listed.size() >= old.size();
  for (const py::handle each : listed) {
    const auto fields = each.cast<py::dict>();
    Object object{.region_id = kNew};
    if (const auto id = optional_at<int>(fields, "region_id")) {
      require(places.contains(*id), "The frame has no region {}. A new object has None", *id);
      object = old[places[*id]];
      only_adds = only_adds && places[*id] == objects.size() && is_update(fields, object);
    } else {
      only_adds = only_adds && objects.size() >= old.size();
    }
    change_object(fields, object);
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

}  // namespace

void apply_changes(GstBuffer* buffer, Size picture, const py::dict& changes) {
  FrameResults results = read_frame_results(buffer, picture);
  change_findings(changes, results.findings);
  change_objects(buffer, picture, changes["objects"]);
  write_frame_results(buffer, picture, results);
}

}  // namespace clnn::python
