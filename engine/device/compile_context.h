#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/device/device.h"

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

// How many builds are worth running side by side.
size_t compile_threads(const DeviceInfo& device);

}  // namespace clnn
