#pragma once

// Choosing a device, and compiling kernels for it.

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "clnn/device.hpp"

#pragma GCC visibility push(default)

namespace clnn {

struct CompileCounts {
  int compiled = 0;  // From source.
  int loaded = 0;    // From the disk cache.
};

struct BinaryName {
  std::string name;
  std::set<std::string> options;  // For the compiler, as "-DWIDTH=4".

  std::string joined_options() const;
  auto operator<=>(const BinaryName&) const = default;
};

// Builds each distinct source once, and keeps the binaries in memory and under
// $XDG_CACHE_HOME/clnn. A damaged or read-only cache only costs time. Every method may be called
// from any thread.
class CompileContext {
 public:
  // `device` must outlive this.
  explicit CompileContext(Device& device);
  ~CompileContext();

  // Blocks. Different sources build side by side; callers with the same one share a build.
  std::shared_ptr<Binary> build(const std::string& source, const std::string& options);

  // An application's binaries have names. These three replace what had the same name and options.
  std::shared_ptr<Binary> compile(const BinaryName& name, const std::string& source);
  // `serialized` must be whole, and from this device and driver.
  std::shared_ptr<Binary> load(const BinaryName& name, const std::string& serialized);
  void add(const BinaryName& name, std::shared_ptr<Binary> binary);
  // Null if there is none.
  std::shared_ptr<Binary> find(const BinaryName& name) const;
  // All that are held. What build() made for the engine itself is named by a hash.
  std::vector<BinaryName> list() const;
  // Forgets them. Those in use live on, and the disk cache stays.
  void clear();

  // Writes to disk what was compiled since the last call. Blocks. Call it after the kernels have
  // run once: PoCL generates their code at the first launch, and only then is it in the binary.
  void save();

  CompileCounts counts() const;

 private:
  struct State;
  Device& device_;
  std::unique_ptr<State> state_;
};

namespace gles {
struct ContextParameters;
}
namespace opencl {
struct ContextParameters;
}

struct Target;

// Every device of every OpenCL platform, and then those of GLES.
std::vector<DeviceInfo> list_devices();

// `selector` is `auto` (the best GPU, by OpenCL if it can be, else a CPU), `gpu`, `cpu`, `opencl`,
// `gles`, an index or a part of a name. CLNN_DEVICE in the environment takes the place of `auto`.
// Throws Error, with the remedy, if no device fits.
DeviceInfo select_device(const std::vector<DeviceInfo>& devices, std::string_view selector);
// Among this machine's.
DeviceInfo select_device(std::string_view selector);

// For frames on VA surfaces or dma-bufs: the GLES GPU that
// reads them in place, if there is one. `render_node` is their GPU's, or empty if it is not known.
std::optional<DeviceInfo> gles_device_for_frames(const std::vector<DeviceInfo>& devices,
                                                 std::string_view render_node);

// What `selector` stands for: in lower case, with `auto` for an empty one, and CLNN_DEVICE for
// that.
std::string resolve_selector(std::string_view selector);

// A device and the kernels compiled for it. Safe to share between threads.
class Engine {
 public:
  explicit Engine(std::shared_ptr<Device> device);
  ~Engine();

  // The process's engine on the selected device; it lives while anyone holds it. Blocks.
  static std::shared_ptr<Engine> open(std::string_view selector = "auto");
  // As open(), with a context that takes the surfaces of this VADisplay where the device can. For
  // `auto` and `gpu`, such a device wins over a faster one. The engine holds `display_owner`.
  static std::shared_ptr<Engine> open_for_display(void* va_display,
                                                  std::shared_ptr<void> display_owner,
                                                  std::string_view selector = "auto");
  // The process's engine in an application's context, which it retains. opencl::Sharing reports
  // the parameters of any engine, and shares memory with it.
  static std::shared_ptr<Engine> borrow(const opencl::ContextParameters& parameters);

  // The process's GLES engine that reads the textures of an application's EGL context, from a
  // context and a thread of its own. It holds `owner`. gles::Sharing shares memory with it.
  static std::shared_ptr<Engine> borrow_gl(const gles::ContextParameters& parameters,
                                           std::shared_ptr<void> owner = nullptr);

  Device& device() const;
  const DeviceInfo& info() const;
  CompileContext& compile_context();
  // What the compiler plans for. Its type is private to the library.
  const Target& target() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clnn

#pragma GCC visibility pop
