#include "engine/runtime/bound_arguments.h"

namespace clnn {

std::vector<BoundArgument> upload_arguments(std::vector<PlannedArgument> arguments,
                                            Device& device) {
  std::vector<BoundArgument> bound;
  bound.reserve(arguments.size());
  for (PlannedArgument& argument : arguments) {
    if (const auto* bytes = std::get_if<ConstantArgument>(&argument)) {
      bound.emplace_back(device.upload(*bytes));
    } else if (const auto* slot = std::get_if<BufferSlot>(&argument)) {
      bound.emplace_back(*slot);
    } else {
      bound.emplace_back(std::get<KernelArgument>(std::move(argument)));
    }
  }
  return bound;
}

void set_arguments(Kernel& kernel, const std::vector<BoundArgument>& arguments,
                   const std::function<std::shared_ptr<Memory>(int buffer)>& memory_of) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* slot = std::get_if<BufferSlot>(&arguments[i]);
    kernel.set_argument(
        1 + i, slot != nullptr ? memory_of(slot->buffer) : std::get<KernelArgument>(arguments[i]));
  }
}

}  // namespace clnn
