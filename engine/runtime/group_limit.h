#pragma once

#include <functional>
#include <optional>

#include "engine/library/kernel_source.h"
#include "engine/runtime/engine.h"

// An OpenCL driver may allow a kernel smaller groups than its device, as Mali's does for kernels
// with many registers. That shows only once the kernel is built.

namespace clnn {

// False where groups are single work-items, or the compiler must meet the size that we ask for.
bool may_limit_groups(const DeviceInfo& device);

// The most work-items in a group of this binary's kernel, if that is fewer than `group_size`.
std::optional<int> limit_below(Device& device, const Binary& binary, size_t group_size);

// The engine's facts, with groups small enough for a kernel that runs at default_group_size().
// Blocks while that compiles.
DeviceInfo fit_groups(Engine& engine,
                      const std::function<KernelSource(const DeviceInfo&)>& source_for);

}  // namespace clnn
