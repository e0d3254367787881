#pragma once

#include <memory>
#include <string>

#include "engine/device/device.h"

namespace clnn {

struct CompileCounts {
  int compiled = 0;  // From source.
  int loaded = 0;    // From the disk cache.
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
