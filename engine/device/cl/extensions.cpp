#include "engine/device/cl/extensions.h"

#include "engine/device/cl/status.h"

// Loaders from before OpenCL 3.0, which Arm's boards ship, lack this function.
#pragma weak clCreateBufferWithProperties

namespace clnn::opencl {

Extensions::Extensions(cl_device_id device)
    : create_buffer_with_properties(clCreateBufferWithProperties) {
  check("clGetDeviceInfo",
        clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr));
  const auto find = [this]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
  };
  find(devices_of_va_display, "clGetDeviceIDsFromVA_APIMediaAdapterINTEL");
  find(create_from_va_surface, "clCreateFromVA_APIMediaSurfaceINTEL");
  find(va_handover.acquire, "clEnqueueAcquireVA_APIMediaSurfacesINTEL");
  find(va_handover.release, "clEnqueueReleaseVA_APIMediaSurfacesINTEL");
  find(external_handover.acquire, "clEnqueueAcquireExternalMemObjectsKHR");
  find(external_handover.release, "clEnqueueReleaseExternalMemObjectsKHR");
  find(import_arm, "clImportMemoryARM");
  find(usm_allocate_host, "clHostMemAllocINTEL");
  find(usm_allocate_device, "clDeviceMemAllocINTEL");
  find(usm_free, "clMemBlockingFreeINTEL");
  find(usm_info, "clGetMemAllocInfoINTEL");
  find(usm_set_argument, "clSetKernelArgMemPointerINTEL");
  find(usm_copy, "clEnqueueMemcpyINTEL");
}

}  // namespace clnn::opencl
