#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>

#include "clnn/sharing.hpp"
#include "engine/base/error.h"
#include "gst/memory/route_importer.h"
#include "gst/support/gl_context.h"

namespace clnn::gst {
namespace {

// A texture holds a plane's bytes in their order, whatever the format calls them.
ImageLayout layout_of(GstGLMemory* memory) {
  require(gst_gl_memory_get_texture_target(memory) == GST_GL_TEXTURE_TARGET_2D,
          "the texture is not a plain 2D one. Put glcolorconvert in front");
  ImageLayout layout{gst_gl_memory_get_texture_width(memory),
                     gst_gl_memory_get_texture_height(memory)};
  const auto with = [&](int channels, int channel_bytes) {
    layout.channels = channels;
    layout.channel_bytes = channel_bytes;
    return layout;
  };
  switch (gst_gl_memory_get_texture_format(memory)) {
    case GST_GL_LUMINANCE:
    case GST_GL_RED:
    case GST_GL_R8: return with(1, 1);
    case GST_GL_RG:
    case GST_GL_RG8: return with(2, 1);
    case GST_GL_RGB:
    case GST_GL_RGB8: return with(3, 1);
    case GST_GL_RGBA:
    case GST_GL_RGBA8: return with(4, 1);
    case GST_GL_R16: return with(1, 2);
    case GST_GL_RG16: return with(2, 2);
    default: fail("the texture's format is not supported. Put glcolorconvert in front");
  }
}

// Mapping for GL copies nothing back. It starts the upload, if that is still due.
guint texture_of(GstMemory* memory) {
  GstMapInfo map;
  require(gst_memory_map(memory, &map, static_cast<GstMapFlags>(GST_MAP_READ | GST_MAP_GL)),
          "the GL memory gives no texture");
  const guint texture = *reinterpret_cast<const guint*>(map.data);
  gst_memory_unmap(memory, &map);
  return texture;
}

// Passes once all that draws into the buffer has run.
void* fence_behind(GstBuffer* buffer, GstGLContext* context) {
  if (GstGLSyncMeta* drawn = gst_buffer_get_gl_sync_meta(buffer))
    gst_gl_sync_meta_wait(drawn, context);
  void* fence = nullptr;
  const auto insert = [](GstGLContext* own, gpointer result) {
    const GstGLFuncs& gl = *own->gl_vtable;
    *static_cast<void**>(result) = gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.Flush();
  };
  gst_gl_context_thread_add(context, insert, static_cast<void*>(&fence));
  return fence;
}

class GlImporter : public RouteImporter {
 public:
  GlImporter(std::shared_ptr<Engine> engine, GstElement* element)
      : engine_(std::move(engine)), element_(element) {}

  bool holds(GstMemory* memory) const override { return gst_is_gl_memory(memory); }

  Import import(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame) override {
    gles::Sharing& sharing = gles::Sharing::of(engine_->device());
    GstGLContext* context = GST_GL_BASE_MEMORY_CAST(gst_buffer_peek_memory(buffer, 0))->context;
    check_shared(context, reinterpret_cast<guintptr>(sharing.parameters().context));
    require(gst_buffer_n_memory(buffer) >= GST_VIDEO_INFO_N_PLANES(&info),
            "the buffer has fewer textures than {} has planes", GST_VIDEO_INFO_NAME(&info));
    for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
      GstMemory* memory = gst_buffer_peek_memory(buffer, plane);
      const ImageLayout layout = layout_of(GST_GL_MEMORY_CAST(memory));
      frame.planes.push_back({.memory = sharing.share(texture_of(memory), layout)});
    }
    sharing.run_after(fence_behind(buffer, context));
    return {Route::gl_texture};
  }

 private:
  // In another share group, the texture's name would be that of another picture.
  void check_shared(GstGLContext* context, guintptr shared) {
    require(gst_gl_context_get_gl_platform(context) == GST_GL_PLATFORM_EGL,
            "the textures are not EGL's. Set GST_GL_PLATFORM=egl");
    if (gst_gl_context_get_gl_context(context) == shared) return;
    if (!relative_) relative_ = find_gl_context(element_);
    require(relative_ && gst_gl_context_get_gl_context(relative_.get()) == shared &&
                gst_gl_context_can_share(relative_.get(), context),
            "the engine cannot share the textures' GL context. That needs OpenGL ES 3.1 or OpenGL "
            "4.5, and an application must give the pipeline its context");
  }

  std::shared_ptr<Engine> engine_;
  GstElement* element_;
  Ref<GstGLContext> relative_;
};

}  // namespace

std::unique_ptr<RouteImporter> make_gl_importer(std::shared_ptr<Engine> engine,
                                                GstElement* element) {
  return std::make_unique<GlImporter>(std::move(engine), element);
}

}  // namespace clnn::gst
