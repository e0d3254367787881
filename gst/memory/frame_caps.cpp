#include "gst/memory/frame_caps.h"

#include <initializer_list>

#include "engine/base/error.h"
#include "engine/device/gles/displays.h"
#include "gst/memory/cl_memory.h"
#include "gst/support/gl_context.h"
#include "gst/support/va_display.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

Ref<GstCaps> none() { return adopt(gst_caps_new_empty()); }

Ref<GstCaps> joined(std::initializer_list<Ref<GstCaps>> parts) {
  auto all = none();
  for (const Ref<GstCaps>& part : parts) gst_caps_append(all.get(), gst_caps_copy(part.get()));
  return all;
}

Ref<GstCaps> va_caps() {
  if constexpr (!CLNN_HAS_VA) return none();
  return supported_caps(kVaMemoryFeature, {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_P010_10LE});
}

Ref<GstCaps> texture_caps() {
  if constexpr (!CLNN_HAS_GL) return none();
  auto caps = supported_caps(
      kGlMemoryFeature,
      {GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_RGBx, GST_VIDEO_FORMAT_BGRx,
       GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_BGR, GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_NV21,
       GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YV12, GST_VIDEO_FORMAT_Y42B, GST_VIDEO_FORMAT_Y444,
       GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_GRAY8});
  gst_caps_set_simple(caps.get(), "texture-target", G_TYPE_STRING, "2D", nullptr);
  return caps;
}

// Before GStreamer 1.24, caps cannot state a modifier.
Ref<GstCaps> dma_bufs_with([[maybe_unused]] const std::string& fields) {
#if GST_CHECK_VERSION(1, 24, 0)
  return adopt(gst_caps_from_string((GST_VIDEO_DMA_DRM_CAPS_MAKE + fields).c_str()));
#else
  return none();
#endif
}

Ref<GstCaps> tiled_dma_buf_caps() {
  std::string names;
  for (const gles::FoundDevice& device : gles::find_devices(true)) {
    for (const uint64_t modifier : device.tiled_modifiers) {
      names += fmt::format(R"({0}"NV12:{1:#018x}","P010:{1:#018x}")", names.empty() ? "" : ",",
                           modifier);
    }
  }
  return names.empty() ? none() : dma_bufs_with(", drm-format=(string){" + names + "}");
}

}  // namespace

Ref<GstCaps> opencl_frame_caps() {
  return joined({supported_caps(CLNN_CAPS_FEATURE_CL_MEMORY), va_caps(),
                 CLNN_HAS_CUDA ? supported_caps(kCudaMemoryFeature) : none(), linear_dma_buf_caps(),
                 supported_caps()});
}

Ref<GstCaps> inference_caps(bool gles) {
  if (!gles) return joined({opencl_frame_caps(), texture_caps()});
  return joined(
      {va_caps(), tiled_dma_buf_caps(), linear_dma_buf_caps(), texture_caps(), supported_caps()});
}

Ref<GstCaps> any_inference_caps() { return joined({inference_caps(false), dma_bufs_with("")}); }

uint64_t incoming_modifier([[maybe_unused]] GstElement* element) {
#if GST_CHECK_VERSION(1, 24, 0)
  const auto sink = adopt(gst_element_get_static_pad(element, "sink"));
  const auto caps = adopt(gst_pad_get_current_caps(sink.get()));
  GstVideoInfoDmaDrm drm;
  if (caps && gst_video_is_dma_drm_caps(caps.get()) &&
      gst_video_info_dma_drm_from_caps(&drm, caps.get()))
    return drm.drm_modifier;
#endif
  return 0;
}

}  // namespace clnn::gst
