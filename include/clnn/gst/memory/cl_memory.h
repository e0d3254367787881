/* Video frames in OpenCL memory, and the OpenCL context of a pipeline. This is C; link clnn-gst. */

#pragma once

#include <CL/cl.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

#define CLNN_CAPS_FEATURE_CL_MEMORY "memory:CLMemory"
#define CLNN_CL_MEMORY_TYPE "CLMemory"

/* Makes the elements work in the application's OpenCL context, which it retains, when it is given
 * to gst_element_set_context(). `device_index` counts the context's devices. With a `queue`, which
 * must be in-order, all of the elements' commands go there; it may be NULL. */
GstContext* clnn_gst_context_new(cl_context context, guint device_index, cl_command_queue queue,
                                 GError** error);

/* The handles behind a context of the type "clnn.engine", such as the answer to a context query on
 * an element's pad. They are valid while it lives. FALSE if it is of another type. */
gboolean clnn_gst_context_get_handles(const GstContext* context, cl_context* opencl_context,
                                      cl_device_id* device);

/* A frame around the application's memory, which it retains and never copies.
 *
 * `planes` holds either one buffer with `info`'s offsets and strides, or one object for each plane:
 * a buffer with `info`'s stride, or a 2D image with a texel for each pixel of the plane (NV12 is a
 * CL_R image and a CL_RG image).
 *
 * Nothing reads the pixels before `ready` is complete; it may be NULL. `released` is called, on any
 * thread, once nothing will read them again, also if this fails. */
GstBuffer* clnn_cl_buffer_new_wrapped(const GstVideoInfo* info, const cl_mem* planes, guint count,
                                      cl_event ready, gpointer user_data, GDestroyNotify released,
                                      GError** error);

typedef enum {
  CLNN_CL_STORAGE_BUFFER, /* One buffer for the frame. It holds any format. */
  CLNN_CL_STORAGE_IMAGES, /* An image for each plane. */
} ClnnClStorage;

/* A pool of frames in `context`, for the caps of its configuration. */
GstBufferPool* clnn_cl_buffer_pool_new(cl_context context, ClnnClStorage storage);

/* Such memory can also be mapped from the CPU, which waits for its event. An image is then copied;
 * mapped for writing alone, it starts undefined. */
gboolean clnn_is_cl_memory(GstMemory* memory);

/* Valid while the memory lives. */
cl_mem clnn_cl_memory_get_handle(GstMemory* memory);

/* The event after which the memory may be read, or NULL. The caller releases it. */
cl_event clnn_cl_memory_get_event(GstMemory* memory);

/* Call this after enqueueing a write to the memory. It retains `ready`. */
void clnn_cl_memory_set_event(GstMemory* memory, cl_event ready);

G_END_DECLS
