#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "engine/dispatch/kernel_builder.h"
#include "engine/passes/memory_plan.h"

namespace clnn {

// One of the buffers that each user of a kernel has for itself.
struct BufferSlot {
  int buffer = 0;
};
// Its KernelArgument is a number, or several in one structure.
using PlannedArgument = std::variant<KernelArgument, BufferSlot, ConstantArgument>;

// The kernel's arguments after the first, which is the number of samples.
std::vector<PlannedArgument> bind_arguments(
    Dispatch dispatch, const std::function<StorageAddress(int storage)>& address_of);

}  // namespace clnn
