#include "gst/overlay/overlay_caps.h"

#include "gst/memory/cl_memory.h"
#include "gst/memory/frame_caps.h"
#include "gst/video/unpacked_frame.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

// One structure of the sink's caps, as it comes out in OpenCL memory.
Ref<GstCaps> painted(Ref<GstCaps> caps) {
  GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  if (g_strcmp0(gst_structure_get_string(fields, "format"), "DMA_DRM") == 0) {
    if (gst_caps_is_fixed(caps.get())) {
      const GstVideoInfo info = parse_video_caps(caps.get());
      gst_structure_set(fields, "format", G_TYPE_STRING, GST_VIDEO_INFO_NAME(&info), nullptr);
    } else {
      gst_structure_remove_field(fields, "format");
    }
    gst_structure_remove_field(fields, "drm-format");
  }
  gst_caps_set_features(caps.get(), 0, gst_caps_features_from_string(CLNN_CAPS_FEATURE_CL_MEMORY));
  return caps;
}

// The GPU memories that could come out as this one structure.
Ref<GstCaps> paintable(Ref<GstCaps> caps, const GstCaps* sink_caps) {
  auto result = adopt(gst_caps_new_empty());
  for (guint i = 0; i < gst_caps_get_size(sink_caps); ++i) {
    if (in_system_memory(adopt(gst_caps_copy_nth(sink_caps, i)).get())) continue;
    const GstCapsFeatures* features = gst_caps_get_features(sink_caps, i);
    GstStructure* fields = gst_structure_copy(gst_caps_get_structure(caps.get(), 0));
    if (gst_structure_has_field(gst_caps_get_structure(sink_caps, i), "drm-format")) {
      gst_structure_remove_field(fields, "format");
    }
    gst_caps_append_structure_full(result.get(), fields, gst_caps_features_copy(features));
  }
  return result;
}

}  // namespace

Ref<GstCaps> overlay_sink_caps() { return with_unpackable(opencl_frame_caps()); }

Ref<GstCaps> overlay_source_caps() {
  return with_unpackable(adopt(gst_caps_merge(supported_caps(CLNN_CAPS_FEATURE_CL_MEMORY).release(),
                                              supported_caps().release())));
}

Ref<GstCaps> overlay_caps_opposite(GstPadDirection direction, const GstCaps* caps) {
  const bool from_sink = direction == GST_PAD_SINK;
  const auto sink_caps = overlay_sink_caps();
  const auto source_caps = overlay_source_caps();
  const auto known = adopt(gst_caps_intersect_full(const_cast<GstCaps*>(caps),
                                                   (from_sink ? sink_caps : source_caps).get(),
                                                   GST_CAPS_INTERSECT_FIRST));
  auto result = adopt(gst_caps_new_empty());
  for (guint i = 0; i < gst_caps_get_size(known.get()); ++i) {
    auto one = adopt(gst_caps_copy_nth(known.get(), i));
    if (!in_system_memory(one.get())) {
      one = from_sink ? painted(std::move(one)) : paintable(std::move(one), sink_caps.get());
    }
    result = adopt(gst_caps_merge(result.release(), one.release()));
  }
  return adopt(gst_caps_intersect_full(result.get(), (from_sink ? source_caps : sink_caps).get(),
                                       GST_CAPS_INTERSECT_FIRST));
}

}  // namespace clnn::gst
