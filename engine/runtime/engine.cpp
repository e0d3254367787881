#include "engine/runtime/engine.h"

#include <charconv>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

#include "engine/base/error.h"
#include "engine/device/cl/platforms.h"

namespace clnn {
namespace {

constexpr std::string_view kDriverRemedy =
    "Install the OpenCL driver of your GPU, or pocl-opencl-icd to run on the CPU; "
    "`clnn devices` lists what is found";

bool is_gpu(const DeviceInfo& device) {
  return device.kind == DeviceKind::discrete_gpu || device.kind == DeviceKind::integrated_gpu;
}

// Higher is better.
auto merit(const DeviceInfo& device) {
  return std::tuple(is_gpu(device), device.kind == DeviceKind::discrete_gpu, device.is_cpu(),
                    device.has_tensor_cores(), device.compute_units);
}

// Not std::tolower, which follows the locale.
std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

bool matches(const DeviceInfo& device, const std::string& selector) {
  if (selector.empty() || selector == "auto") return true;
  if (selector == "gpu") return is_gpu(device);
  if (selector == "cpu") return device.is_cpu();
  int number = 0;
  const char* const end = selector.data() + selector.size();
  const auto [stop, error] = std::from_chars(selector.data(), end, number);
  // A number as long as "4090" is a part of a name.
  if (error == std::errc() && stop == end && selector.size() <= 2) {
    return number == device.index;
  }
  return ascii_lower(device.name).find(selector) != std::string::npos ||
         ascii_lower(device.platform).find(selector) != std::string::npos;
}

std::vector<DeviceInfo> infos_of(const std::vector<opencl::FoundDevice>& found) {
  std::vector<DeviceInfo> infos;
  infos.reserve(found.size());
  for (const opencl::FoundDevice& device : found) infos.push_back(device.info);
  return infos;
}

// The living engine with this key, or a new one. An engine keeps what its key names alive.
template <typename Key>
std::shared_ptr<Engine> shared_engine(const Key& key,
                                      const std::function<std::shared_ptr<Device>()>& make) {
  static std::mutex mutex;
  static std::map<Key, std::weak_ptr<Engine>> engines;
  const std::lock_guard lock(mutex);
  std::erase_if(engines, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Engine> engine = engines[key].lock();
  if (!engine) {
    engine = std::make_shared<Engine>(make());
    engines[key] = engine;
  }
  return engine;
}

}  // namespace

std::vector<DeviceInfo> list_devices() { return infos_of(opencl::find_devices()); }

DeviceInfo select_device(const std::vector<DeviceInfo>& devices, std::string_view selector) {
  require(!devices.empty(), "no OpenCL device was found. {}", kDriverRemedy);
  const std::string wanted = ascii_lower(selector);
  const DeviceInfo* best = nullptr;
  std::string choices;
  for (const DeviceInfo& device : devices) {
    choices += fmt::format("{}{} ({})", choices.empty() ? "" : ", ", device.index, device.name);
    if (!matches(device, wanted)) continue;
    if (best == nullptr || merit(device) > merit(*best)) best = &device;
  }
  if (best == nullptr) {
    fail("no OpenCL device matches '{}'. Install its driver, or choose auto or one of: {}",
         selector, choices);
  }
  return *best;
}

Engine::Engine(std::shared_ptr<Device> device)
    : device_(std::move(device)), compile_context_(*device_) {}

std::shared_ptr<Engine> Engine::open(std::string_view selector) {
  return open_for_display(nullptr, nullptr, selector);
}

std::shared_ptr<Engine> Engine::open_for_display(void* va_display,
                                                 std::shared_ptr<void> display_owner,
                                                 std::string_view selector) {
  const std::vector<opencl::FoundDevice> found = opencl::find_devices();
  std::vector<DeviceInfo> sharing;
  for (const opencl::FoundDevice& device : found) {
    if (matches(device.info, ascii_lower(selector)) &&
        opencl::shares_with_display(device, va_display)) {
      sharing.push_back(device.info);
    }
  }
  if (sharing.empty()) {
    va_display = nullptr;
    display_owner = nullptr;
  }
  const opencl::FoundDevice& chosen =
      found[select_device(sharing.empty() ? infos_of(found) : sharing, selector).index];
  return shared_engine(std::pair(chosen.id, va_display),
                       [&] { return opencl::open_device(chosen, va_display, display_owner); });
}

std::shared_ptr<Engine> Engine::borrow(const opencl::ContextParameters& parameters) {
  return shared_engine(
      std::tuple(parameters.context, parameters.device_index, parameters.tile, parameters.queue),
      [&] { return opencl::borrow_device(parameters); });
}

}  // namespace clnn
