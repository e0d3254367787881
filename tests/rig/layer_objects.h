#pragma once

#include <CL/cl_layer.h>
#include <CL/cl_va_api_media_sharing_intel.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tests/rig/layer.h"

// The layer's shared memory objects, and the extension functions that work on them.

namespace rig {

enum class Origin { va_surface, external, arm };

struct SharedObject {
  Origin origin;
  cl_context context;
  cl_mem_flags flags;
  int references = 1;
  bool acquired = false;
  cl_event released = nullptr;  // The latest release.

  VASurfaceID surface = VA_INVALID_SURFACE;
  unsigned plane = 0;
  cl_image_format format{};  // As the extension promises it.
  bool widened = false;      // Stored as CL_RGBA, since PoCL 3.1 has no CL_RG.
  int descriptor = -1;       // Closed with the object for `external`, only watched for `arm`.
};

struct SharingContext {
  std::vector<cl_context_properties> properties;
  VADisplay display = nullptr;
  bool user_sync = false;
};

struct LayerState {
  std::recursive_mutex mutex;
  cl_icd_dispatch driver{};
  Offer offer;
  LayerCounts counts;
  std::map<cl_context, SharingContext> contexts;
  std::map<cl_mem, SharedObject> objects;
  std::map<cl_kernel, std::map<cl_uint, cl_mem>> shared_arguments;
};

LayerState& layer_state();

// Reports the violation, and returns `status`.
cl_int violate(cl_int status, std::string rule);
// Whether a command may touch `memory` now, which may be any object.
cl_int check_use(cl_mem memory);
// Call it before the driver releases `memory`.
void drop_reference(cl_mem memory);

cl_mem create_from_va_surface(cl_context context, cl_mem_flags flags, VASurfaceID* surface,
                              cl_uint plane, cl_int* status);
cl_mem import_descriptor(Origin origin, cl_context context, cl_mem_flags flags, int descriptor,
                         size_t bytes, cl_int* status);
cl_int acquire(Origin origin, cl_command_queue queue, cl_uint count, const cl_mem* memories,
               cl_uint wait_count, const cl_event* waits, cl_event* event);
cl_int release(Origin origin, cl_command_queue queue, cl_uint count, const cl_mem* memories,
               cl_uint wait_count, const cl_event* waits, cl_event* event);

}  // namespace rig
