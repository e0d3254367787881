#include "engine/device/cl/cl_device.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/device/cl/cl_memory.h"
#include "engine/device/hidden_ptx.h"

namespace clnn::opencl {
namespace {

std::shared_ptr<Completions> completions_for(const DeviceInfo& device) {
  using std::chrono::microseconds;
  // NVIDIA's driver (580) can deadlock when a callback is due while another thread enqueues a
  // transfer of ordinary host memory. Its callbacks are also up to 20 ms late, so it gets none.
  if (device.ptx_architecture > 0) return std::make_shared<Completions>(microseconds(50), false);
  // A CPU device calls back at once, and needs its cores for kernels.
  return std::make_shared<Completions>(microseconds(device.is_cpu() ? 100'000 : 500), true);
}

// So that one NVIDIA card can run the kernels of other GPUs.
void pose_as_asked(DeviceInfo& device) {
  if (device.ptx_architecture == 0) return;
  const char* portable = std::getenv("CLNN_PORTABLE");
  const char* architecture = std::getenv("CLNN_PTX_ARCHITECTURE");
  const int own = device.ptx_architecture;
  if (architecture != nullptr) device.ptx_architecture = std::atoi(architecture);
  if (portable != nullptr && *portable == '1') device.ptx_architecture = 0;
  device.has_wgmma &= device.ptx_architecture == own;
}

class ClPinnedMemory final : public PinnedMemory {
 public:
  ClPinnedMemory(cl::CommandQueue queue, cl::Buffer buffer, size_t bytes)
      : queue_(std::move(queue)),
        buffer_(std::move(buffer)),
        bytes_(static_cast<std::byte*>(queue_.enqueueMapBuffer(
                   buffer_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, std::max<size_t>(bytes, 1))),
               bytes) {}

  ~ClPinnedMemory() override {
    clEnqueueUnmapMemObject(queue_(), buffer_(), bytes_.data(), 0, nullptr, nullptr);
    clFinish(queue_());
  }

  std::span<std::byte> bytes() override { return bytes_; }

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  std::span<std::byte> bytes_;
};

class ClBinary final : public Binary {
 public:
  // Builds `program`.
  ClBinary(cl::Program program, const cl::Device& device, const std::string& options)
      : program_(std::move(program)), device_(device) {
    const cl_int status =
        clBuildProgram(program_(), 1, &device(), options.c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS) {
      fail("the OpenCL compiler failed with {}:\n{}", status_name(status),
           program_.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device));
    }
  }

  std::unique_ptr<Kernel> make_kernel(const std::string& entry_point) const override {
    cl_int status = CL_SUCCESS;
    cl::Kernel kernel(clCreateKernel(program_(), entry_point.c_str(), &status));
    if (status != CL_SUCCESS) {
      fail("cannot create the kernel '{}': {}", entry_point, status_name(status));
    }
    return std::make_unique<ClKernel>(std::move(kernel), device_);
  }

  std::string serialize() const override {
    // There is an entry for each device of the context, and only ours was built.
    for (const auto& binary : checked([&] { return program_.getInfo<CL_PROGRAM_BINARIES>(); })) {
      if (!binary.empty()) return {binary.begin(), binary.end()};
    }
    fail("the OpenCL driver gives no program binary");
  }

 private:
  cl::Program program_;
  cl::Device device_;
};

}  // namespace

void ClKernel::set_argument(size_t index, const KernelArgument& value) {
  const auto position = static_cast<cl_uint>(index);
  const auto set = [&](const auto& plain) {
    return clSetKernelArg(kernel_(), position, sizeof(decltype(plain)), &plain);
  };
  cl_int status = CL_SUCCESS;
  if (const auto* memory = std::get_if<std::shared_ptr<Memory>>(&value)) {
    status = *memory ? ClMemory::of(**memory).bind(kernel_(), position) : set(cl_mem{});
  } else if (const auto* integer = std::get_if<int32_t>(&value)) {
    status = set(*integer);
  } else if (const auto* words = std::get_if<std::vector<int32_t>>(&value)) {
    status = clSetKernelArg(kernel_(), position, words->size() * sizeof(int32_t), words->data());
  } else {
    status = set(std::get<float>(value));
  }
  if (status != CL_SUCCESS) {
    fail("cannot set argument {} of the kernel '{}': {}", index,
         checked([&] { return kernel_.getInfo<CL_KERNEL_FUNCTION_NAME>(); }), status_name(status));
  }
}

size_t ClKernel::max_group_size() const {
  return checked([&] { return kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_); });
}

Sharing& Sharing::of(Device& device) {
  auto* const cl_device = dynamic_cast<ClDevice*>(&device);
  require(cl_device != nullptr, "{} is not an OpenCL device", device.info().name);
  return cl_device->sharing();
}

ClDevice::ClDevice(Context context, DeviceInfo info)
    : context_(std::move(context)),
      info_(std::move(info)),
      // NVIDIA's driver gives up the whole context, so it is spared an event for each launch.
      failures_persist_(info_.ptx_architecture > 0),
      mapping_queue_(context_.context, context_.tile_device),
      completions_(completions_for(info_)),
      sharing_(context_, info_, *completions_) {
  pose_as_asked(info_);
  if (info_.is_pocl_before_7()) turns_ = std::make_shared<Turns>();
}

cl::Buffer ClDevice::make_buffer(cl_mem_flags flags, size_t bytes, const std::byte* host) const {
  require(bytes <= info_.max_allocation_bytes,
          "cannot allocate {} bytes: {} takes at most {} at once. Use a smaller batch or input",
          bytes, info_.name, info_.max_allocation_bytes);
  // OpenCL has no empty buffers.
  return checked([&] {
    return cl::Buffer(context_.context, flags, std::max<size_t>(bytes, 1),
                      const_cast<std::byte*>(host));
  });
}

std::shared_ptr<Memory> ClDevice::allocate(size_t bytes) {
  return std::make_shared<ClMemory>(make_buffer(CL_MEM_READ_WRITE, bytes, nullptr), bytes);
}

std::shared_ptr<Memory> ClDevice::upload(std::span<const std::byte> bytes) {
  if (bytes.empty()) return allocate(0);
  return std::make_shared<ClMemory>(
      make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data()),
      bytes.size());
}

std::shared_ptr<Memory> ClDevice::wrap(std::span<const std::byte> bytes) {
  // The driver would copy unaligned memory without telling.
  const size_t ends = reinterpret_cast<uintptr_t>(bytes.data()) | bytes.size();
  if (bytes.empty() || !info_.shares_host_memory() || ends % info_.host_alignment != 0)
    return upload(bytes);
  std::shared_ptr<Memory> view;
  try {
    view = host_views_.over(bytes, [&] {
      return std::make_shared<ClMemory>(
          make_buffer(CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, bytes.size(), bytes.data()),
          bytes.size(), ClMemory::Origin{.is_host_view = true});
    });
  } catch (const Error&) {
    if (info_.is_cpu()) throw;  // A GPU's driver cannot pin pages that are read-only.
  }
  return view ? view : upload(bytes);
}

std::unique_ptr<PinnedMemory> ClDevice::allocate_pinned(size_t bytes) {
  return checked([&] {
    return std::make_unique<ClPinnedMemory>(
        mapping_queue_, make_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, nullptr),
        bytes);
  });
}

std::shared_ptr<Binary> ClDevice::compile(const std::string& source, const std::string& options) {
  const auto binary = checked([&] {
    return std::make_shared<ClBinary>(cl::Program(context_.context, source), context_.device,
                                      options);
  });
  if (!info_.has_wgmma || !hides_instructions(source)) return binary;
  return load(reveal_instructions(binary->serialize()), options);
}

std::shared_ptr<Binary> ClDevice::load(const std::string& serialized, const std::string& options) {
  return checked([&] {
    const cl::Program::Binaries binaries{{serialized.begin(), serialized.end()}};
    return std::make_shared<ClBinary>(cl::Program(context_.context, {context_.device}, binaries),
                                      context_.device, options);
  });
}

std::unique_ptr<Queue> ClDevice::make_queue(bool profiling) {
  const cl_command_queue_properties properties = profiling ? CL_QUEUE_PROFILING_ENABLE : 0;
  return checked([&] {
    const cl::CommandQueue& given = context_.application_queue;
    const cl::CommandQueue queue =
        given() != nullptr ? given
                           : cl::CommandQueue(context_.context, context_.tile_device, properties);
    require((queue.getInfo<CL_QUEUE_PROPERTIES>() & properties) == properties,
            "profiling needs CL_QUEUE_PROFILING_ENABLE on the application's queue");
    return make_cl_queue(queue, {profiling, failures_persist_, turns_}, completions_);
  });
}

}  // namespace clnn::opencl
