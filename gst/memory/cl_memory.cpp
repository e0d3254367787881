// The C interface. Exceptions end here.

#include "gst/memory/cl_memory.h"

#include "clnn/engine.hpp"
#include "clnn/sharing.hpp"
#include "gst/memory/cl_pool.h"
#include "gst/memory/cl_storage.h"
#include "gst/memory/engine_context.h"

using clnn::gst::cl_storage_of;

namespace {

template <typename Action>
auto or_error(GError** error, Action action) -> decltype(action()) {
  try {
    return action();
  } catch (const std::exception& cause) {
    g_set_error_literal(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, cause.what());
    return {};
  }
}

}  // namespace

GstContext* clnn_gst_context_new(cl_context context, guint device_index, cl_command_queue queue,
                                 GError** error) {
  return or_error(error, [&] {
    const auto engine = clnn::Engine::borrow(
        {.context = context, .device_index = static_cast<int>(device_index), .queue = queue});
    return clnn::gst::make_engine_context(engine).release();
  });
}

gboolean clnn_gst_context_get_handles(const GstContext* context, cl_context* opencl_context,
                                      cl_device_id* device) {
  g_return_val_if_fail(GST_IS_CONTEXT(context), FALSE);
  return or_error(nullptr, [&] {
    const auto engine = clnn::gst::engine_of(context);
    if (!engine) return false;
    const auto& sharing = clnn::opencl::Sharing::of(engine->device());
    if (opencl_context) *opencl_context = sharing.parameters().context;
    if (device) *device = sharing.device_id();
    return true;
  });
}

GstBuffer* clnn_cl_buffer_new_wrapped(const GstVideoInfo* info, const cl_mem* planes, guint count,
                                      cl_event ready, gpointer user_data, GDestroyNotify released,
                                      GError** error) {
  return or_error(error, [&]() -> GstBuffer* {
    const std::shared_ptr<void> owner(user_data, [released](gpointer data) {
      if (released) released(data);
    });
    g_return_val_if_fail(info && planes, nullptr);
    return clnn::gst::wrap_cl_frame(*info, {planes, count}, ready, owner).release();
  });
}

GstBufferPool* clnn_cl_buffer_pool_new(cl_context context, ClnnClStorage storage) {
  g_return_val_if_fail(context, nullptr);
  return or_error(nullptr, [&] { return clnn::gst::make_cl_pool(context, storage).release(); });
}

gboolean clnn_is_cl_memory(GstMemory* memory) { return cl_storage_of(memory) != nullptr; }

cl_mem clnn_cl_memory_get_handle(GstMemory* memory) {
  g_return_val_if_fail(clnn_is_cl_memory(memory), nullptr);
  return cl_storage_of(memory)->handle();
}

cl_event clnn_cl_memory_get_event(GstMemory* memory) {
  g_return_val_if_fail(clnn_is_cl_memory(memory), nullptr);
  return cl_storage_of(memory)->event().release();
}

void clnn_cl_memory_set_event(GstMemory* memory, cl_event ready) {
  g_return_if_fail(clnn_is_cl_memory(memory));
  cl_storage_of(memory)->set_event(ready);
}
