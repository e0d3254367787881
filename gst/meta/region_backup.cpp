#include "gst/meta/region_backup.h"

#include <array>
#include <memory>
#include <unordered_map>

namespace clnn::gst {
namespace {

using SharedObjects = std::shared_ptr<const std::vector<Object>>;

struct BackupMeta : GstMeta {
  SharedObjects objects;
};

const GstMetaInfo* backup_info();

void add_backup(GstBuffer* buffer, SharedObjects objects) {
  static_cast<BackupMeta*>(gst_buffer_add_meta(buffer, backup_info(), nullptr))->objects =
      std::move(objects);
}

const GstMetaInfo* backup_info() {
  static std::array<const char*, 1> no_tags{};
  static const GstMetaInfo* const info = gst_meta_register(
      gst_meta_api_type_register("GstClnnRegionBackupAPI", no_tags.data()), "GstClnnRegionBackup",
      sizeof(BackupMeta),
      [](GstMeta* meta, gpointer, GstBuffer*) -> gboolean {
        std::construct_at(&static_cast<BackupMeta*>(meta)->objects);
        return TRUE;
      },
      [](GstMeta* meta, GstBuffer*) { std::destroy_at(&static_cast<BackupMeta*>(meta)->objects); },
      [](GstBuffer* to, GstMeta* meta, GstBuffer*, GQuark, gpointer) -> gboolean {
        add_backup(to, static_cast<BackupMeta*>(meta)->objects);
        return TRUE;
      });
  return info;
}

}  // namespace

void back_up_regions(GstBuffer* buffer, std::vector<Object> objects) {
  if (objects.empty()) return;
  add_backup(buffer, std::make_shared<const std::vector<Object>>(std::move(objects)));
}

void restore_regions(GstBuffer* buffer, std::vector<Object>& regions) {
  std::unordered_map<int, Object*> bare;
  for (Object& region : regions) {
    if (!region.confidence && !region.label_id) bare[region.region_id] = &region;
  }
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(buffer, &state, backup_info()->api)) {
    for (const Object& original : *static_cast<BackupMeta*>(meta)->objects) {
      const auto found = bare.find(original.region_id);
      if (found == bare.end() || found->second->label != original.label) continue;
      Object& region = *found->second;
      region.confidence = original.confidence;
      region.label_id = original.label_id;
      if (!region.track_id) region.track_id = original.track_id;
      if (whole_pixels(region.box) == whole_pixels(original.box)) region.box = original.box;
    }
  }
}

}  // namespace clnn::gst
