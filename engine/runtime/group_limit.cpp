#include "engine/runtime/group_limit.h"

#include "engine/device/cl/facts.h"
#include "engine/library/kernel_builder.h"

namespace clnn {

bool may_limit_groups(const DeviceInfo& device) {
  return device.api == Api::opencl && !device.is_cpu() && device.ptx_architecture == 0;
}

std::optional<int> limit_below(Device& device, const Binary& binary, size_t group_size) {
  const size_t limit = opencl::max_group_size(device, *binary.make_kernel(kEntryPoint));
  return limit < group_size ? std::optional(static_cast<int>(limit)) : std::nullopt;
}

DeviceInfo fit_groups(Engine& engine,
                      const std::function<KernelSource(const DeviceInfo&)>& source_for) {
  DeviceInfo facts = engine.info();
  while (may_limit_groups(facts)) {
    const auto binary = text_of(source_for(facts)).build(engine.compile_context());
    const auto limit = limit_below(engine.device(), *binary, default_group_size(facts));
    if (!limit) break;
    facts.max_group_size = *limit;
  }
  return facts;
}

}  // namespace clnn
