#include <fmt/ranges.h>

#include "engine/runtime/engine.h"
#include "tools/clnn/commands.h"
#include "tools/clnn/report.h"

namespace clnn::tool {

void devices(const Options& options) {
  constexpr std::string_view kKinds[] = {"cpu", "integrated gpu", "discrete gpu", "other"};
  const std::vector<DeviceInfo> all = list_devices();
  const int selected = select_device(all, options.device).index;
  Json list = Json::array();
  for (const DeviceInfo& device : all) {
    const std::string_view kind = kKinds[static_cast<int>(device.kind)];
    const std::string_view tier = device.has_tensor_cores() ? "tensor cores"
                                  : device.is_cpu()         ? "cpu vectors"
                                                            : "portable";
    std::vector<std::string_view> routes;
    for (const Route route : device.routes) routes.push_back(route_name(route));
    list.push_back({{"index", device.index},
                    {"name", device.name},
                    {"kind", kind},
                    {"selected", device.index == selected},
                    {"platform", device.platform},
                    {"version", device.api_version},
                    {"driver", device.driver_version},
                    {"compute_units", device.compute_units},
                    {"memory_bytes", device.memory_bytes},
                    {"half_arithmetic", device.half_arithmetic},
                    {"kernels", tier},
                    {"routes", routes}});
    if (options.json) continue;
    fmt::print(
        "{}: {}{}\n   {}, {} compute units, {} MiB\n   {}, driver {}\n   kernels: {}\n   routes: "
        "{}\n",
        device.index, device.name, device.index == selected ? " (selected)" : "", kind,
        device.compute_units, device.memory_bytes >> 20, device.platform, device.driver_version,
        tier, fmt::join(routes, ", "));
  }
  if (options.json) print_json({{"devices", list}});
}

}  // namespace clnn::tool
