#include "gst/elements/elements.h"

#include "gst/video/exif_orientation.h"

namespace clnn::gst {

gboolean register_elements(GstPlugin* plugin) {
  make_jpeg_decoders_tag_orientation();
  return register_detect(plugin) && register_classify(plugin) && register_segment(plugin) &&
         register_map(plugin) && register_infer(plugin) && register_overlay(plugin) &&
         register_publish(plugin) && register_source(plugin) && register_track(plugin) &&
         register_transfers(plugin) && register_zones(plugin) && register_file_source(plugin) &&
         register_record(plugin) && register_index(plugin);
}

}  // namespace clnn::gst
