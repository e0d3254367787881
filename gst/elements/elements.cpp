#include "gst/elements/elements.h"

namespace clnn::gst {

gboolean register_elements(GstPlugin* plugin) {
  return register_detect(plugin) && register_classify(plugin) && register_segment(plugin) &&
         register_infer(plugin) && register_overlay(plugin) && register_publish(plugin) &&
         register_transfers(plugin);
}

}  // namespace clnn::gst
