#include <fmt/ranges.h>

#include "clnn/engine.hpp"
#include "tools/clnn/commands.h"
#include "tools/clnn/report.h"

namespace clnn::tool {

void devices(const Options& options) {
  constexpr std::string_view kKinds[] = {"cpu", "integrated gpu", "discrete gpu", "other"};
  const std::vector<DeviceInfo> all = list_devices();
  const int selected = select_device(all, options.device).index;
  Json list = Json::array();
  for (const DeviceInfo& device : all) {
    const bool gles = device.api == Api::gles;
    const std::string_view kind = kKinds[static_cast<int>(device.kind)];
    const std::string_view tier = device.has_tensor_cores() ? "tensor cores"
                                  : device.is_cpu()         ? "cpu vectors"
                                                            : "portable";
    std::vector<std::string_view> routes;
    for (const Route route : device.routes) routes.push_back(route_name(route));
    list.push_back({{"index", device.index},
                    {"name", device.name},
                    {"api", gles ? "gles" : "opencl"},
                    {"kind", kind},
                    {"selected", device.index == selected},
                    {"platform", device.platform},
                    {"version", device.api_version},
                    {"driver", device.driver_version},
                    {"compute_units", gles ? Json() : Json(device.compute_units)},
                    {"memory_bytes", gles ? Json() : Json(device.memory_bytes)},
                    {"half_arithmetic", device.half_arithmetic},
                    {"kernels", tier},
                    {"routes", routes}});
    if (options.json) continue;
    // GLES tells neither.
    const std::string size = gles ? ""
                                  : fmt::format(", {} compute units, {} MiB", device.compute_units,
                                                device.memory_bytes >> 20);
    fmt::print("{}: {}{}\n   {}{}\n   {}, driver {}\n   kernels: {}\n   routes: {}\n", device.index,
               device.name, device.index == selected ? " (selected)" : "", kind, size,
               device.platform, device.driver_version, tier, fmt::join(routes, ", "));
  }
  if (options.json) print_json({{"devices", list}});
}

}  // namespace clnn::tool
