#include "gst/meta/record.h"

#include <gst/video/video.h>

#include <algorithm>
#include <array>
#include <memory>

#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/publish/frame_json.h"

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
                                        .results = record.frame});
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

GstStructure* writable_structure(GstBuffer* buffer) {
  GstCustomMeta* meta = find_meta(buffer);
  return gst_custom_meta_get_structure(meta ? meta : gst_buffer_add_custom_meta(buffer, kMetaName));
}

Size size_of(const GstVideoInfo* info) { return {info->width, info->height}; }

#if GST_CHECK_VERSION(1, 28, 0)
bool is_affine(const GstVideoMetaTransformMatrix& change) {
  return std::ranges::equal(change.matrix[2], std::array{0.0F, 0.0F, 1.0F});
}

// The matrix works between two rectangles, each with its own origin.
Affine affine_of(const GstVideoMetaTransformMatrix& change) {
  const auto& rows = change.matrix;
  Affine map{.across = {rows[0][0], rows[1][0]}, .down = {rows[0][1], rows[1][1]}};
  const Point start =
      map({static_cast<float>(change.in_rectangle.x), static_cast<float>(change.in_rectangle.y)});
  map.origin = {rows[0][2] + static_cast<float>(change.out_rectangle.x) - start.x,
                rows[1][2] + static_cast<float>(change.out_rectangle.y) - start.y};
  return map;
}
#endif

gboolean transform_meta(GstBuffer* to, GstCustomMeta* meta, GstBuffer*, GQuark type, gpointer data,
                        gpointer) {
  const GValue* field = field_of(meta);
  if (!field) return FALSE;
  if (GST_META_TRANSFORM_IS_COPY(type)) {
    gst_structure_set_value(writable_structure(to), kField, field);
    return TRUE;
  }
  Record record = record_in(g_value_get_object(field));
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
    resize(record, size_of(static_cast<GstVideoMetaTransform*>(data)->out_info));
#if GST_CHECK_VERSION(1, 28, 0)
  } else if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type)) {
    const auto& change = *static_cast<GstVideoMetaTransformMatrix*>(data);
    if (!is_affine(change)) return FALSE;  // Readers then go by the standard metadata.
    resize(record, size_of(change.in_info));
    remap(record, affine_of(change), size_of(change.out_info));
#endif
  } else {
    return FALSE;
  }
  store_record(to, std::move(record));
  return TRUE;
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

void store_record(GstBuffer* buffer, Record record) {
  gpointer object = g_object_new(record_type(), nullptr);
  record_in(object) = std::move(record);
  GValue value = G_VALUE_INIT;
  g_value_take_object(g_value_init(&value, G_TYPE_OBJECT), object);
  gst_structure_take_value(writable_structure(buffer), kField, &value);
}

}  // namespace clnn::gst
