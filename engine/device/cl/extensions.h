#pragma once

#include <CL/cl.h>
#include <CL/cl_ext.h>

namespace clnn::opencl {

// cl_intel_va_api_media_sharing is restated here because its own header needs libva's.
constexpr cl_uint kVaDisplaySource = 0x4094;
constexpr cl_uint kVaPreferredDevices = 0x4095;
constexpr cl_context_properties kVaDisplayProperty = 0x4097;

// The pair of commands that hands memory from another API to OpenCL, and back.
struct HandoverCalls {
  using Call = cl_int(CL_API_CALL*)(cl_command_queue, cl_uint, const cl_mem*, cl_uint,
                                    const cl_event*, cl_event*);
  Call acquire = nullptr;
  Call release = nullptr;
};

// A platform's extension functions. Those that it lacks are null.
struct Extensions {
  explicit Extensions(cl_device_id device);

  cl_platform_id platform = nullptr;

  cl_int(CL_API_CALL* devices_of_va_display)(cl_platform_id, cl_uint source, void* display,
                                             cl_uint set, cl_uint, cl_device_id*, cl_uint*);
  cl_mem(CL_API_CALL* create_from_va_surface)(cl_context, cl_mem_flags, unsigned* surface,
                                              cl_uint plane, cl_int*);
  HandoverCalls va_handover;

  decltype(&clCreateBufferWithProperties) create_buffer_with_properties;
  HandoverCalls external_handover;
  decltype(&clImportMemoryARM) import_arm;

  clHostMemAllocINTEL_fn usm_allocate_host;
  clDeviceMemAllocINTEL_fn usm_allocate_device;
  clMemBlockingFreeINTEL_fn usm_free;
  clGetMemAllocInfoINTEL_fn usm_info;
  clSetKernelArgMemPointerINTEL_fn usm_set_argument;
  clEnqueueMemcpyINTEL_fn usm_copy;
};

}  // namespace clnn::opencl
