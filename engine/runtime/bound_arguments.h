#pragma once

#include "engine/compiler/binding.h"

namespace clnn {

using BoundArgument = std::variant<KernelArgument, BufferSlot>;

// Puts the constants on the device.
std::vector<BoundArgument> upload_arguments(std::vector<PlannedArgument> arguments, Device& device);

void set_arguments(Kernel& kernel, const std::vector<BoundArgument>& arguments,
                   const std::function<std::shared_ptr<Memory>(int buffer)>& memory_of);

}  // namespace clnn
