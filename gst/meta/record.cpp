#include "gst/meta/record.h"

#include <gst/video/video.h>

#include <algorithm>
#include <array>
#include <memory>

#include "gst/meta/events.h"
#include "gst/meta/frame_json.h"
#include "gst/meta/objects.h"
#include "gst/meta/regions.h"
#include "gst/meta/remap.h"
#include "gst/meta/transforms.h"

namespace clnn::gst {
namespace {

constexpr const char* kMetaName = "GstClnnResultsMeta";
constexpr const char* kField = "results";

// Never changes, so the copies of a buffer share it.
struct RecordObject {
  GObject parent;
  Record record;
};

Record& record_in(gpointer object) { return static_cast<RecordObject*>(object)->record; }

enum : guint { kJson = 1, kJsonWithTensors };

// For applications in other languages.
void get_property(GObject* object, guint property, GValue* value, GParamSpec*) {
  const Record& record = record_in(object);
  const std::string json = FrameJson("", "", property == kJsonWithTensors)
                               .format({.resolution = record.picture,
                                        .objects = visible_objects(record),
                                        .results = record.frame,
                                        .events = EventReader().read({}, record.frame)});
  g_value_set_string(value, json.c_str());
}

void init_class(gpointer type_class, gpointer) {
  static auto* const parent = G_OBJECT_CLASS(g_type_class_peek_parent(type_class));
  auto* object_class = G_OBJECT_CLASS(type_class);
  object_class->finalize = [](GObject* object) {
    std::destroy_at(&record_in(object));
    parent->finalize(object);
  };
  object_class->get_property = get_property;
  const auto install = [&](guint id, const char* name, const char* text) {
    g_object_class_install_property(
        object_class, id, g_param_spec_string(name, nullptr, text, nullptr, G_PARAM_READABLE));
  };
  install(kJson, "json", "The results, as clpublish writes them");
  install(kJsonWithTensors, "json-with-tensors", "The same, with masks, embeddings and tensors");
}

GType record_type() {
  static const GType type = g_type_register_static_simple(
      G_TYPE_OBJECT, "GstClnnResults", sizeof(GObjectClass), init_class, sizeof(RecordObject),
      [](GTypeInstance* instance, gpointer) { std::construct_at(&record_in(instance)); },
      GTypeFlags{});
  return type;
}

const GValue* field_of(GstCustomMeta* meta) {
  return gst_structure_get_value(gst_custom_meta_get_structure(meta), kField);
}

const GstMetaInfo* meta_info();

GstCustomMeta* find_meta(GstBuffer* buffer) {
  return reinterpret_cast<GstCustomMeta*>(gst_buffer_get_meta(buffer, meta_info()->api));
}

// Metas are transformed in order, and ours must find the regions done. So it stays behind them.
GstStructure* writable_structure(GstBuffer* buffer) {
  GstCustomMeta* meta = find_meta(buffer);
  if (meta && !regions_after_record(buffer).empty() && gst_buffer_remove_meta(buffer, &meta->meta))
    meta = nullptr;
  return gst_custom_meta_get_structure(meta ? meta : gst_buffer_add_custom_meta(buffer, kMetaName));
}

gboolean transform_meta(GstBuffer* to, GstCustomMeta* meta, GstBuffer* from, GQuark type,
                        gpointer data, gpointer) {
  const GValue* field = field_of(meta);
  if (!field) return FALSE;
  if (GST_META_TRANSFORM_IS_COPY(type)) {
    gst_structure_set_value(writable_structure(to), kField, field);
    return TRUE;
  }
  return follow_transform(record_in(g_value_get_object(field)), from, to, type, data);
}

const GstMetaInfo* meta_info() {
  // A region's tags, so that an element keeps or drops both.
  static std::array<const char*, 4> tags{GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_ORIENTATION_STR,
                                         GST_META_TAG_VIDEO_SIZE_STR, nullptr};
  static const GstMetaInfo* const info =
      gst_meta_register_custom(kMetaName, tags.data(), transform_meta, nullptr, nullptr);
  return info;
}

}  // namespace

bool clip(Box& box, Size picture) {
  box = intersection(box, box_of(picture));
  if (!(box.area() > 0)) return false;
  const Rect rect = whole_pixels(box);
  return rect.width > 0 && rect.height > 0;
}

std::vector<Object> visible_objects(Record record) {
  std::vector<Object> objects;
  objects.reserve(record.entries.size());
  for (Entry& entry : record.entries) {
    if (clip(entry.object.box, record.picture)) objects.push_back(std::move(entry.object));
  }
  return objects;
}

const Record* stored_record(GstBuffer* buffer) {
  GstCustomMeta* meta = find_meta(buffer);
  const GValue* field = meta ? field_of(meta) : nullptr;
  return field ? &record_in(g_value_get_object(field)) : nullptr;
}

std::vector<GstVideoRegionOfInterestMeta*> regions_after_record(GstBuffer* buffer) {
  const GstCustomMeta* ours = find_meta(buffer);
  std::vector<RegionMeta*> regions = regions_of(buffer);
  std::erase_if(regions, [&](const RegionMeta* region) {
    return ours && gst_meta_compare_seqnum(&region->meta, &ours->meta) < 0;
  });
  return regions;
}

void store_record(GstBuffer* buffer, Record record) {
  gpointer object = g_object_new(record_type(), nullptr);
  record_in(object) = std::move(record);
  GValue value = G_VALUE_INIT;
  g_value_take_object(g_value_init(&value, G_TYPE_OBJECT), object);
  gst_structure_take_value(writable_structure(buffer), kField, &value);
}

}  // namespace clnn::gst
