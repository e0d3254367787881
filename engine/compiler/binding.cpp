#include "engine/compiler/binding.h"

#include <bit>

namespace clnn {

std::vector<PlannedArgument> bind_arguments(
    Dispatch dispatch, const std::function<StorageAddress(int storage)>& address_of) {
  std::vector<PlannedArgument> bound;
  std::vector<int32_t> packed;
  const auto add_number = [&](auto number) {
    if (dispatch.source.packs_scalars) return packed.push_back(std::bit_cast<int32_t>(number));
    bound.emplace_back(KernelArgument(number));
  };
  for (size_t i = 0; i < dispatch.arguments.size(); ++i) {
    Argument& argument = dispatch.arguments[i];
    if (const auto* storage = std::get_if<StorageArgument>(&argument)) {
      const StorageAddress address = address_of(storage->storage);
      const size_t start = address.offset_bytes / size_of(dispatch.source.parameters[i].type);
      bound.emplace_back(BufferSlot{address.buffer});
      add_number(static_cast<int32_t>(start + storage->offset));
    } else if (auto* bytes = std::get_if<ConstantArgument>(&argument)) {
      bound.emplace_back(std::move(*bytes));
      add_number(int32_t{0});
    } else if (const auto* real = std::get_if<float>(&argument)) {
      add_number(*real);
    } else {
      add_number(std::get<int32_t>(argument));
    }
  }
  if (dispatch.source.packs_scalars) bound.emplace_back(KernelArgument(std::move(packed)));
  return bound;
}

}  // namespace clnn
