#pragma once

#include <memory>
#include <string>
#include <vector>

#include "clnn/engine.hpp"
#include "clnn/program.hpp"

namespace clnn::trials {

struct KernelResult {
  std::string name;     // Of a kernel family, or of a network.
  std::string work;     // The layer, or the batch.
  std::string failure;  // Empty if the result was right.
  double microseconds = 0;
  double portable_microseconds = 0;  // 0 where there is no portable kernel.
};

// One layer for each tuned kernel family that the device can use, and then a small network in
// floating point and quantised.
std::vector<KernelResult> try_kernels(const std::shared_ptr<Engine>& engine, Precision precision);

}  // namespace clnn::trials
