#pragma once

#include <functional>
#include <optional>

#include "clnn/engine.hpp"
#include "engine/dispatch/kernel_source.h"

// An OpenCL driver may allow a kernel smaller groups than its device, as Mali's does for kernels
// with many registers. That shows only once the kernel is built.

namespace clnn {

// The most work-items in a group of this binary's kernel, if that is fewer than `group_size`.
std::optional<int> limit_below(Device& device, const Binary& binary, size_t group_size);

// The engine's target, with groups small enough for a kernel that runs at default_group_size().
// Blocks while that compiles.
Target fit_groups(Engine& engine, const std::function<KernelSource(const Target&)>& source_for);

}  // namespace clnn
