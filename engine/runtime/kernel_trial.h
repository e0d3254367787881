#pragma once

#include <string>

#include "clnn/engine.hpp"
#include "engine/dispatch/matcher.h"

namespace clnn {

// How a tuned kernel did beside the portable one, or beside the host where there is none.
struct KernelTrial {
  std::string failure;  // Empty if it built and its result was right.
  bool has_portable_kernel = false;
  double microseconds = 0;  // Both times are 0 where they could not be measured.
  double portable_microseconds = 0;

  bool is_slower() const;
};

// On random inputs. Blocks. Trials may run on several threads, and take turns on the device.
KernelTrial try_kernel(Engine& engine, const Problem& problem, const Choice& choice);

}  // namespace clnn
