#pragma once

#include <gst/gst.h>

namespace clnn::gst {

// Registers every element. It touches no device.
gboolean register_elements(GstPlugin* plugin);

bool register_classify(GstPlugin* plugin);
bool register_detect(GstPlugin* plugin);
bool register_file_source(GstPlugin* plugin);
bool register_index(GstPlugin* plugin);
bool register_infer(GstPlugin* plugin);
bool register_map(GstPlugin* plugin);
bool register_record(GstPlugin* plugin);
bool register_segment(GstPlugin* plugin);
bool register_overlay(GstPlugin* plugin);
bool register_publish(GstPlugin* plugin);
bool register_source(GstPlugin* plugin);
bool register_track(GstPlugin* plugin);
bool register_transfers(GstPlugin* plugin);
bool register_zones(GstPlugin* plugin);

}  // namespace clnn::gst
