#pragma once

// A compute device: its facts, memory, kernels and queues. Each back end implements these classes.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "clnn/event.hpp"

#pragma GCC visibility push(default)

namespace clnn {

// How pixels that someone else made reach a kernel.
enum class Route {
  va_sharing,     // cl_intel_va_api_media_sharing
  dma_buf_khr,    // cl_khr_external_memory_dma_buf
  dma_buf_arm,    // cl_arm_import_memory_dma_buf
  opaque_fd,      // cl_khr_external_memory_opaque_fd, which takes CUDA's memory
  cl_image,       // Images of the engine's context
  cl_buffer,      // Buffers of the engine's context
  usm,            // cl_intel_unified_shared_memory
  gl_texture,     // Textures of the GL context that the engine shares
  egl_image,      // EGL_EXT_image_dma_buf_import, with modifiers
  host_in_place,  // System memory that the device reads where it lies
  host_copy,      // The only route that copies
};

constexpr std::string_view route_name(Route route) {
  switch (route) {
    case Route::va_sharing: return "va-sharing";
    case Route::dma_buf_khr: return "dma-buf-khr";
    case Route::dma_buf_arm: return "dma-buf-arm";
    case Route::opaque_fd: return "opaque-fd";
    case Route::cl_image: return "cl-image";
    case Route::cl_buffer: return "cl-buffer";
    case Route::usm: return "usm";
    case Route::gl_texture: return "gl-texture";
    case Route::egl_image: return "egl-image";
    case Route::host_in_place: return "host-in-place";
    case Route::host_copy: break;
  }
  return "host-copy";
}

enum class Api { opencl, gles };
enum class DeviceKind { cpu, integrated_gpu, discrete_gpu, other };

// The instruction that multiplies several 8-bit integers and adds up the products.
enum class IntegerDot {
  none,
  khr,          // cl_khr_integer_dot_product
  arm,          // cl_arm_integer_dot_product_accumulate_int8
  sdot4,        // AMD's, from Vega 20 and RDNA 2
  sudot4,       // AMD's, from RDNA 3
  dp4a,         // NVIDIA's, from Pascal
  avx2,         // vpmaddwd, on integers that are widened to 16 bits
  avx_vnni,     // vpdpbusd
  avx512_vnni,  // The same in AVX-512's encoding
};

// Capabilities that kernels are chosen by. Vendor names stay in the code that fills this in.
struct DeviceInfo {
  int index = 0;  // Position in `clnn devices`; -1 in an application's GL context.
  std::string name;
  std::string platform;
  std::string driver_version;
  std::string api_version;
  Api api = Api::opencl;
  DeviceKind kind = DeviceKind::other;  // A software rasteriser is `other`.
  int compute_units = 1;
  int max_group_size = 1;
  int group_size_hint = 128;  // For kernels that run in groups of any size.
  int item_registers = 64;    // The floats that a GPU's work-item holds without spilling.
  int float_vector_width = 1;
  size_t local_memory_bytes = 0;
  size_t memory_bytes = 0;
  size_t max_allocation_bytes = 0;
  int max_kernel_buffers = 64;
  bool half_arithmetic = false;
  IntegerDot integer_dot = IntegerDot::none;
  // 10 x major + minor of the PTX target, or 0 where kernels cannot hold inline PTX.
  int ptx_architecture = 0;
  bool has_wgmma = false;     // Hopper's wgmma.
  int xmx_lanes = 0;          // The subgroup size of Intel's matrix products, or 0.
  int pocl_version = 0;       // The major version, for workarounds; 0 for other drivers.
  std::vector<Route> routes;  // Best first.
  // Host memory is read in place only in whole blocks of so many bytes.
  size_t host_alignment = 1;
  std::string render_node;  // Such as /dev/dri/renderD128, where the driver tells it.
  // Whether the project's tests have run on such a device and driver. On any other, each tuned
  // kernel is checked before its first use.
  bool is_proven = false;

  bool offers(Route route) const {
    return std::find(routes.begin(), routes.end(), route) != routes.end();
  }
  bool is_cpu() const { return kind == DeviceKind::cpu; }
  // It loses count of a kernel's users, in two ways that the engine avoids.
  bool is_pocl_before_7() const { return pocl_version > 0 && pocl_version < 7; }
  bool shares_host_memory() const {
    return offers(Route::host_in_place) && (is_cpu() || kind == DeviceKind::integrated_gpu);
  }
  // mma.sync and ldmatrix, from Turing on.
  bool has_tensor_cores() const { return ptx_architecture >= 75; }
};

// Kernels read an image's channels as fractions of their range, in the order R, G, B, A.
struct ImageLayout {
  int width = 0;
  int height = 0;
  int channels = 1;
  int channel_bytes = 1;
  bool blue_first = false;  // Stored as B, G, R, A.

  int texel_bytes() const { return channels * channel_bytes; }
};

// Bytes that kernels can address, or an image.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual size_t size_bytes() const = 0;
  virtual std::optional<ImageLayout> image() const { return std::nullopt; }
  virtual bool is_aligned_to(size_t /*bytes*/) const { return true; }
  // Whether Device::wrap made it without a copy.
  virtual bool is_host_view() const { return false; }
};

// Host bytes that the device transfers at full speed and without blocking the caller.
class PinnedMemory {
 public:
  virtual ~PinnedMemory() = default;
  virtual std::span<std::byte> bytes() = 0;
};

// A vector is a structure of 32-bit members, passed by value.
using KernelArgument = std::variant<std::shared_ptr<Memory>, int32_t, float, std::vector<int32_t>>;

struct Grid {
  std::array<size_t, 3> groups{1, 1, 1};
  size_t group_size = 1;  // Groups are one-dimensional.
  // If set, the kernel always gets this same grid, and walks so many groups of its own in it.
  size_t walked_groups = 0;
};

// One entry point with its own arguments. Use it from one thread at a time.
class Kernel {
 public:
  virtual ~Kernel() = default;
  // The caller keeps a Memory alive until the launches that use it have ended.
  virtual void set_argument(size_t index, const KernelArgument& value) = 0;
};

// Compiled source. Immutable and shared between threads.
class Binary {
 public:
  virtual ~Binary() = default;
  virtual std::unique_ptr<Kernel> make_kernel(const std::string& entry_point) const = 0;
  // Bytes that Device::load takes, on the same device and driver.
  virtual std::string serialize() const = 0;
};

// `count` runs of `bytes` each, `stride_bytes` apart on the device and packed on the host.
struct Rows {
  size_t offset_bytes = 0;
  size_t bytes = 0;
  size_t count = 1;
  size_t stride_bytes = 0;
};

// Commands that run in order. Use it from one thread at a time. No call waits for the device; host
// bytes must stay valid until the event of the next submit() is done. Destruction waits.
class Queue {
 public:
  virtual ~Queue() = default;
  virtual void write(const Memory& to, size_t offset_bytes, std::span<const std::byte> from) = 0;
  virtual void read(const Memory& from, const Rows& rows, std::byte* to) = 0;
  // `label` names the launch in the profile.
  virtual void launch(const Kernel& kernel, const Grid& grid, std::string_view label) = 0;
  // Memory that is shared with another API may be used only by commands that `enqueue` adds. They
  // run once other queues have finished with it. Other memory may be listed too, and twice.
  virtual void with_access(std::span<const Memory* const> /*memories*/,
                           const std::function<void()>& enqueue) {
    enqueue();
  }
  // Starts all that was enqueued. The event completes on a thread of the device's, never inside a
  // driver callback.
  virtual Event submit() = 0;
  // As submit().wait(), with the least delay.
  virtual void finish() = 0;
};

// Every method may be called from any thread, and throws Error on failure.
class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceInfo& info() const = 0;

  virtual std::shared_ptr<Memory> allocate(size_t bytes) = 0;
  // Read-only memory that holds a copy of `bytes`.
  virtual std::shared_ptr<Memory> upload(std::span<const std::byte> bytes) = 0;
  // Read-only memory over `bytes`, with no copy where info().shares_host_memory(), unless a living
  // one lies over just a part of them. The bytes must outlive it, and stay as they are.
  virtual std::shared_ptr<Memory> wrap(std::span<const std::byte> bytes) = 0;
  virtual std::unique_ptr<PinnedMemory> allocate_pinned(size_t bytes) = 0;

  // Blocks. The error of a failed build holds the compiler's log.
  virtual std::shared_ptr<Binary> compile(const std::string& source,
                                          const std::string& options) = 0;
  virtual std::shared_ptr<Binary> load(const std::string& serialized,
                                       const std::string& options) = 0;

  virtual std::unique_ptr<Queue> make_queue(bool profiling) = 0;
};

}  // namespace clnn

#pragma GCC visibility pop
