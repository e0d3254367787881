#include "tests/rig/layer_faults.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "tests/rig/layer.h"

namespace rig {
namespace {

cl_icd_dispatch next;

struct Injection {
  Fault fault = Fault::none;
  int calls_that_pass = 0;
  bool struck = false;
};

std::mutex mutex;
Injection injection;

// Counts one call of that kind.
bool strikes(Fault fault) {
  const std::lock_guard lock(mutex);
  if (injection.fault != fault) return false;
  if (injection.struck) return fault == Fault::build;
  return injection.struck = injection.calls_that_pass-- == 0;
}

bool has_struck(Fault fault) {
  const std::lock_guard lock(mutex);
  return injection.fault == fault && injection.struck;
}

bool is_lost() { return has_struck(Fault::lost_device); }

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                     cl_int* status) {
  if (!strikes(Fault::allocation) && !is_lost())
    return next.clCreateBuffer(context, flags, bytes, host, status);
  if (status != nullptr) *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

constexpr auto build = [](auto... arguments) -> cl_int {
  return strikes(Fault::build) ? CL_BUILD_PROGRAM_FAILURE : next.clBuildProgram(arguments...);
};

// The driver has no log of a build that never reached it.
cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info name,
                      size_t room, void* value, size_t* size) {
  if (name != CL_PROGRAM_BUILD_LOG || !has_struck(Fault::build))
    return next.clGetProgramBuildInfo(program, device, name, room, value, size);
  constexpr char kLog[] = "an injected fault";
  if (size != nullptr) *size = sizeof kLog;
  if (value != nullptr) std::memcpy(value, kLog, std::min(room, sizeof kLog));
  return CL_SUCCESS;
}

constexpr auto launch = [](auto... arguments) -> cl_int {
  if (strikes(Fault::launch) || strikes(Fault::lost_device) || is_lost())
    return CL_OUT_OF_RESOURCES;
  return next.clEnqueueNDRangeKernel(arguments...);
};

template <auto function>
constexpr auto unless_lost = [](auto... arguments) -> cl_int {
  return is_lost() ? CL_OUT_OF_RESOURCES : (next.*function)(arguments...);
};

// The real device goes on, so these two report a failure only when it has stopped too.
cl_int finish(cl_command_queue queue) {
  const cl_int status = next.clFinish(queue);
  return is_lost() ? CL_OUT_OF_RESOURCES : status;
}

bool is_of_a_kernel(cl_event event) {
  cl_command_type type = 0;
  next.clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr);
  return type == CL_COMMAND_NDRANGE_KERNEL;
}

cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void* value, size_t* size) {
  const cl_int result = next.clGetEventInfo(event, name, room, value, size);
  auto* status = static_cast<cl_int*>(value);
  if (result == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS && status != nullptr &&
      *status == CL_COMPLETE &&
      ((is_of_a_kernel(event) && strikes(Fault::execution)) || is_lost())) {
    *status = CL_OUT_OF_RESOURCES;
  }
  return result;
}

}  // namespace

void inject(Fault fault, int calls_that_pass) {
  const std::lock_guard lock(mutex);
  injection = {fault, calls_that_pass};
}

bool fault_has_struck() {
  const std::lock_guard lock(mutex);
  return injection.struck;
}

cl_icd_dispatch with_faults(const cl_icd_dispatch& working) {
  cl_icd_dispatch table = next = working;
  table.clCreateBuffer = create_buffer;
  table.clBuildProgram = build;
  table.clGetProgramBuildInfo = get_build_info;
  table.clEnqueueNDRangeKernel = launch;
  table.clEnqueueReadBuffer = unless_lost<&cl_icd_dispatch::clEnqueueReadBuffer>;
  table.clEnqueueWriteBuffer = unless_lost<&cl_icd_dispatch::clEnqueueWriteBuffer>;
  table.clEnqueueMarkerWithWaitList = unless_lost<&cl_icd_dispatch::clEnqueueMarkerWithWaitList>;
  table.clFinish = finish;
  table.clGetEventInfo = get_event_info;
  return table;
}

}  // namespace rig
