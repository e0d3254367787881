#include "engine/runtime/group_limit.h"

#include "engine/device/cl/facts.h"
#include "engine/dispatch/kernel_builder.h"

namespace clnn {

std::optional<int> limit_below(Device& device, const Binary& binary, size_t group_size) {
  const size_t limit = opencl::max_group_size(device, *binary.make_kernel(kEntryPoint));
  return limit < group_size ? std::optional(static_cast<int>(limit)) : std::nullopt;
}

Target fit_groups(Engine& engine, const std::function<KernelSource(const Target&)>& source_for) {
  Target target = engine.target();
  while (target.quirks.may_limit_groups) {
    const auto binary = text_of(source_for(target)).build(engine.compile_context());
    const auto limit = limit_below(engine.device(), *binary, default_group_size(target));
    if (!limit) break;
    target.max_group_size = *limit;
  }
  return target;
}

}  // namespace clnn
