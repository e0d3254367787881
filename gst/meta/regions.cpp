#include "gst/meta/regions.h"

#include <cmath>

#include "engine/base/text.h"
#include "gst/meta/findings.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

constexpr const char* kDetectionParameter = "detection";
constexpr const char* kTrackParameter = "object_id";
constexpr int kFloat32Precision = 10;  // In DL Streamer's numbering.

std::optional<int> integer_in(const GstStructure* parameter, const char* field) {
  int value = 0;
  return gst_structure_get_int(parameter, field, &value) ? std::optional(value) : std::nullopt;
}

std::optional<float> real_in(const GstStructure* parameter, const char* field) {
  double value = NAN;
  gst_structure_get_double(parameter, field, &value);
  const auto real = static_cast<float>(value);
  return std::isfinite(real) ? std::optional(real) : std::nullopt;
}

// Null for a parameter that is no attribute.
const char* attribute_name(const GstStructure* parameter) {
  if (const char* name = gst_structure_get_string(parameter, "attribute_name")) return name;
  return gst_structure_get_string(parameter, "label") ? gst_structure_get_name(parameter) : nullptr;
}

void read_attribute(const GstStructure* parameter, Findings& findings) {
  const char* name = attribute_name(parameter);
  if (!name || has_attribute(findings, valid_text(name))) return;
  const char* label = gst_structure_get_string(parameter, "label");
  if (!label) return;
  findings.attributes.push_back(
      {.name = valid_text(name),
       .model = valid_text(gst_structure_get_string(parameter, "model_name")),
       .label = valid_text(label),
       .label_id = integer_in(parameter, "label_id"),
       .confidence = real_in(parameter, "confidence"),
       .value = real_in(parameter, "value")});
}

void set_class(GstStructure* parameter, std::optional<int> id, std::optional<float> confidence) {
  if (id) gst_structure_set(parameter, "label_id", G_TYPE_INT, *id, nullptr);
  if (confidence) {
    gst_structure_set(parameter, "confidence", G_TYPE_DOUBLE, double{*confidence}, nullptr);
  }
}

void set_edges(GstStructure* detection, const Box& box, Size picture) {
  const double width = picture.width;
  const double height = picture.height;
  gst_structure_set(detection,                                  //
                    "x_min", G_TYPE_DOUBLE, box.left / width,   //
                    "y_min", G_TYPE_DOUBLE, box.top / height,   //
                    "x_max", G_TYPE_DOUBLE, box.right / width,  //
                    "y_max", G_TYPE_DOUBLE, box.bottom / height, nullptr);
}

// A rotated box is stored as it lies before it is turned.
GstStructure* detection_parameter(const Object& object, Size picture) {
  const double angle = object.rotated ? object.rotated->angle : 0;
  GstStructure* parameter =
      gst_structure_new(kDetectionParameter, "rotation", G_TYPE_DOUBLE, angle, nullptr);
  set_edges(parameter, object.rotated ? unturned(*object.rotated) : object.box, picture);
  set_class(parameter, object.label_id, object.confidence);
  return parameter;
}

bool can_name_a_parameter(const std::string& name) {
  const auto allowed = [](char letter) {
    return g_ascii_isalnum(letter) || std::string_view("/-_.:+").find(letter) != std::string::npos;
  };
  return g_ascii_isalpha(name[0]) && std::ranges::all_of(name, allowed) &&
         name != kDetectionParameter && name != kTrackParameter;
}

GstStructure* attribute_parameter(const Attribute& attribute) {
  GstStructure* parameter = gst_structure_new(
      can_name_a_parameter(attribute.name) ? attribute.name.c_str() : "classification",
      "attribute_name", G_TYPE_STRING, attribute.name.c_str(),  //
      "model_name", G_TYPE_STRING, attribute.model.c_str(), nullptr);
  set_class(parameter, attribute.label_id, attribute.confidence);
  if (attribute.value)
    gst_structure_set(parameter, "value", G_TYPE_DOUBLE, double{*attribute.value}, nullptr);
  if (attribute.embedding.empty()) {
    gst_structure_set(parameter, "label", G_TYPE_STRING, attribute.label.c_str(), nullptr);
    return parameter;
  }
  const auto bytes = std::as_bytes(std::span(attribute.embedding));
  GVariant* data = g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes.data(), bytes.size(), 1);
  gst_structure_set(parameter, "precision", G_TYPE_INT, kFloat32Precision, "data_buffer",
                    G_TYPE_VARIANT, data, nullptr);
  return parameter;
}

template <typename Predicate>
void remove_parameters(RegionMeta& region, Predicate unwanted) {
  for (GList* link = region.params; link;) {
    GList* next = link->next;
    auto* parameter = static_cast<GstStructure*>(link->data);
    if (unwanted(parameter)) {
      gst_structure_free(parameter);
      region.params = g_list_delete_link(region.params, link);
    }
    link = next;
  }
}

}  // namespace

std::vector<RegionMeta*> regions_of(GstBuffer* buffer) {
  std::vector<RegionMeta*> regions;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    regions.push_back(reinterpret_cast<RegionMeta*>(meta));
  }
  return regions;
}

Box box_of(const RegionMeta& region) {
  // The fields are unsigned, yet writers store negative corners in them.
  const auto left = static_cast<float>(static_cast<int>(region.x));
  const auto top = static_cast<float>(static_cast<int>(region.y));
  return {left, top, left + static_cast<float>(region.w), top + static_cast<float>(region.h)};
}

Object read_region(RegionMeta& region, Size picture) {
  Object object{.box = box_of(region),
                .label = valid_text(g_quark_to_string(region.roi_type)),
                .region_id = region.id};
  const auto* detection = gst_video_region_of_interest_meta_get_param(&region, kDetectionParameter);
  if (!detection) return object;

  const auto edge = [&](const char* name, int extent) {
    return real_in(detection, name).value_or(NAN) * static_cast<float>(extent);
  };
  const Box exact{edge("x_min", picture.width), edge("y_min", picture.height),
                  edge("x_max", picture.width), edge("y_max", picture.height)};
  if (const float angle = real_in(detection, "rotation").value_or(0); angle != 0) {
    object.rotated = turn(exact.area() > 0 ? exact : object.box, angle);
    object.box = bounds(*object.rotated);
    return object;
  }
  // The parameter's box has fractions of a pixel, but elements that crop or flip a region leave it
  // behind. It counts only while it agrees with the region.
  if (std::round(exact.left) == object.box.left && std::round(exact.top) == object.box.top &&
      std::round(exact.right) == object.box.right &&
      std::round(exact.bottom) == object.box.bottom) {
    object.box = exact;
  }
  return object;
}

void read_parameters(const RegionMeta& region, Object& object) {
  for (const GList* link = region.params; link; link = link->next) {
    const auto* parameter = static_cast<const GstStructure*>(link->data);
    if (gst_structure_has_name(parameter, kDetectionParameter)) {
      if (const auto confidence = real_in(parameter, "confidence")) object.confidence = confidence;
      if (const auto id = integer_in(parameter, "label_id")) object.label_id = id;
    } else if (gst_structure_has_name(parameter, kTrackParameter)) {
      // The parameter has only 32 bits of a track's id.
      const int id = integer_in(parameter, "id").value_or(0);
      if (id > 0 && id != static_cast<int>(object.track_id.value_or(0))) object.track_id = id;
    } else {
      read_attribute(parameter, object.findings);
    }
  }
}

void attach_region(GstBuffer* buffer, Size picture, const Object& object) {
  const Rect rect = whole_pixels(object.box);
  RegionMeta* region = gst_buffer_add_video_region_of_interest_meta(
      buffer, object.label.c_str(), rect.x, rect.y, rect.width, rect.height);
  region->id = object.region_id;
  region->parent_id = object.parent_id.value_or(-1);
  gst_video_region_of_interest_meta_add_param(region, detection_parameter(object, picture));
  update_region(*region, {}, object);
}

void move_region(RegionMeta& region, Size picture, const Box& box) {
  const Rect rect = whole_pixels(box);
  region.x = rect.x;
  region.y = rect.y;
  region.w = rect.width;
  region.h = rect.height;
  if (auto* detection = gst_video_region_of_interest_meta_get_param(&region, kDetectionParameter)) {
    set_edges(detection, box, picture);
  }
}

void update_region(RegionMeta& region, const Object& old, const Object& object) {
  if (object.track_id != old.track_id) {
    remove_parameters(region, [](const GstStructure* parameter) {
      return gst_structure_has_name(parameter, kTrackParameter);
    });
    if (object.track_id) {
      gst_video_region_of_interest_meta_add_param(
          &region, gst_structure_new(kTrackParameter, "id", G_TYPE_INT,
                                     static_cast<int>(*object.track_id), nullptr));
    }
  }
  for (const Attribute& attribute : old.findings.attributes) {
    if (holds(object.findings, attribute)) continue;
    remove_parameters(region, [&](const GstStructure* parameter) {
      const char* name = attribute_name(parameter);
      return name && valid_text(name) == attribute.name;
    });
  }
  for (const Attribute& attribute : object.findings.attributes) {
    if (holds(old.findings, attribute)) continue;
    gst_video_region_of_interest_meta_add_param(&region, attribute_parameter(attribute));
  }
}

}  // namespace clnn::gst
