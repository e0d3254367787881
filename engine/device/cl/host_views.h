#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "clnn/device.hpp"

namespace clnn::opencl {

// The living buffers that lie over host memory. OpenCL leaves commands on two that overlap
// undefined, and two models behind a tee read the same frame.
class HostViews {
 public:
  // The one over exactly these bytes, which is made if need be. Null if another overlaps them.
  std::shared_ptr<Memory> over(std::span<const std::byte> bytes,
                               const std::function<std::shared_ptr<Memory>()>& make);

 private:
  struct View {
    const std::byte* end;
    std::weak_ptr<Memory> memory;
  };

  std::mutex mutex_;
  std::map<const std::byte*, View> by_start_;
};

}  // namespace clnn::opencl
