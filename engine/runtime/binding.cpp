#include "engine/runtime/binding.h"

#include <bit>

namespace clnn {

std::vector<BoundArgument> bind_arguments(
    const Dispatch& dispatch, const std::function<StorageAddress(int storage)>& address_of,
    Device& device) {
  std::vector<BoundArgument> bound;
  std::vector<int32_t> packed;
  const auto add_number = [&](auto number) {
    if (dispatch.source.packs_numbers) return packed.push_back(std::bit_cast<int32_t>(number));
    bound.emplace_back(KernelArgument(number));
  };
  for (size_t i = 0; i < dispatch.arguments.size(); ++i) {
    const Argument& argument = dispatch.arguments[i];
    if (const auto* storage = std::get_if<StorageArgument>(&argument)) {
      const StorageAddress address = address_of(storage->storage);
      const size_t start = address.offset_bytes / size_of(dispatch.source.parameters[i].type);
      bound.emplace_back(BufferSlot{address.buffer});
      add_number(static_cast<int32_t>(start + storage->offset));
    } else if (const auto* bytes = std::get_if<ConstantArgument>(&argument)) {
      bound.emplace_back(device.upload(*bytes));
      add_number(int32_t{0});
    } else if (const auto* real = std::get_if<float>(&argument)) {
      add_number(*real);
    } else {
      add_number(std::get<int32_t>(argument));
    }
  }
  if (dispatch.source.packs_numbers) bound.emplace_back(std::move(packed));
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
