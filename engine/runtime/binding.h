#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "engine/library/kernel_builder.h"
#include "engine/passes/memory_plan.h"

namespace clnn {

// One of the buffers that each user of a kernel has for itself.
struct BufferSlot {
  int buffer = 0;
};
using BoundArgument = std::variant<KernelArgument, BufferSlot>;

// The kernel's arguments after the first, which is the number of samples. Uploads its constants.
std::vector<BoundArgument> bind_arguments(
    const Dispatch& dispatch, const std::function<StorageAddress(int storage)>& address_of,
    Device& device);

void set_arguments(Kernel& kernel, const std::vector<BoundArgument>& arguments,
                   const std::function<std::shared_ptr<Memory>(int buffer)>& memory_of);

}  // namespace clnn
