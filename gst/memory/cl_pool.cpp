#include "gst/memory/cl_pool.h"

#include <array>

#include "engine/base/error.h"
#include "engine/device/cl/status.h"
#include "gst/memory/cl_storage.h"
#include "gst/support/element.h"
#include "gst/support/subtype.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

OwnedClMem allocate_image(cl_context context, const GstVideoInfo& info, int plane) {
  const ImageLayout texels = cl_image_layout(info, plane);
  constexpr std::array<cl_channel_order, 5> order_by_channels{0, CL_R, CL_RG, 0, CL_RGBA};
  const cl_channel_type type = texels.channel_bytes == 1 ? CL_UNORM_INT8 : CL_UNORM_INT16;
  const cl_image_format format{order_by_channels.at(texels.channels), type};
  cl_image_desc shape{};
  shape.image_type = CL_MEM_OBJECT_IMAGE2D;
  shape.image_width = texels.width;
  shape.image_height = texels.height;
  cl_int status = CL_SUCCESS;
  OwnedClMem image(clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, nullptr, &status));
  require(status == CL_SUCCESS,
          "The device cannot make an image for plane {} of {}x{} {}: {}. Use a buffer.", plane,
          info.width, info.height, GST_VIDEO_INFO_NAME(&info), opencl::status_name(status));
  return image;
}

struct PoolState {
  Owned<std::remove_pointer_t<cl_context>, clReleaseContext> context;
  ClnnClStorage storage;
  GstVideoInfo info{};
};

Ref<GstBuffer> allocate(const PoolState& pool) {
  return allocate_cl_frame(pool.context.get(), pool.storage, pool.info);
}

gboolean set_config(GstBufferPool* pool, GstStructure* config) {
  auto& state = state_of<PoolState>(pool);
  GstCaps* caps = nullptr;
  guint minimum = 0;
  guint maximum = 0;
  gst_buffer_pool_config_get_params(config, &caps, nullptr, &minimum, &maximum);
  try {
    require(caps != nullptr, "Its configuration has no caps");
    state.info = parse_video_caps(caps);
    // A pool discards every buffer whose size is not the configured one.
    const gsize size = gst_buffer_get_size(allocate(state).get());
    gst_buffer_pool_config_set_params(config, caps, size, minimum, maximum);
  } catch (const std::exception& error) {
    GST_ERROR_OBJECT(pool, "%s", error.what());
    return FALSE;
  }
  return GST_BUFFER_POOL_CLASS(g_type_class_peek(GST_TYPE_BUFFER_POOL))->set_config(pool, config);
}

GstFlowReturn alloc_buffer(GstBufferPool* pool, GstBuffer** buffer,
                           GstBufferPoolAcquireParams* /*parameters*/) {
  try {
    *buffer = allocate(state_of<PoolState>(pool)).release();
    return GST_FLOW_OK;
  } catch (const std::exception& error) {
    GST_ERROR_OBJECT(pool, "%s", error.what());
    return GST_FLOW_ERROR;
  }
}

void init_class(gpointer pool_class, gpointer /*data*/) {
  GstBufferPoolClass* methods = GST_BUFFER_POOL_CLASS(pool_class);
  methods->set_config = set_config;
  methods->alloc_buffer = alloc_buffer;
  methods->get_options = [](GstBufferPool*) {
    static std::array<const char*, 2> options{GST_BUFFER_POOL_OPTION_VIDEO_META, nullptr};
    return options.data();
  };
}

}  // namespace

Ref<GstBuffer> allocate_cl_frame(cl_context context, ClnnClStorage storage,
                                 const GstVideoInfo& info) {
  std::vector<OwnedClMem> objects;
  if (storage == CLNN_CL_STORAGE_IMAGES) {
    for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(&info); ++i) {
      objects.push_back(allocate_image(context, info, static_cast<int>(i)));
    }
  } else {
    cl_int status = CL_SUCCESS;
    objects.emplace_back(clCreateBuffer(context, CL_MEM_READ_WRITE, info.size, nullptr, &status));
    opencl::check("clCreateBuffer", status);
  }
  std::vector<cl_mem> planes;
  planes.reserve(objects.size());
  for (const OwnedClMem& object : objects) planes.push_back(object.get());
  return wrap_cl_frame(info, planes, nullptr, nullptr);
}

Ref<GstBufferPool> make_cl_pool(cl_context context, ClnnClStorage storage) {
  static const GType type = register_subtype(GST_TYPE_BUFFER_POOL, "GstClnnClPool", init_class);
  auto pool = adopt(GST_BUFFER_POOL(gst_object_ref_sink(g_object_new(type, nullptr))));
  clRetainContext(context);
  set_state_of(pool.get(), new PoolState{decltype(PoolState::context)(context), storage});
  return pool;
}

}  // namespace clnn::gst
