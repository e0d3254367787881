#include "clnn/engine.hpp"
#include "engine/device/target.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

#include "engine/base/error.h"
#include "engine/device/cl/platforms.h"
#include "engine/device/gles/displays.h"

namespace clnn {
namespace {

constexpr std::string_view kDriverRemedy =
    "Install the OpenCL driver of your GPU, or pocl-opencl-icd to run on the CPU; "
    "`clnn devices` lists what is found";

constexpr std::string_view kGlesRemedy =
    "Install the EGL and OpenGL ES 3.1 drivers of your GPU, such as libegl-mesa0 and "
    "libgl1-mesa-dri; `clnn devices` lists what is found";

bool is_gpu(const DeviceInfo& device) {
  return device.kind == DeviceKind::discrete_gpu || device.kind == DeviceKind::integrated_gpu;
}

// Higher is better.
auto merit(const DeviceInfo& device) {
  return std::tuple(is_gpu(device), device.api == Api::opencl,
                    device.kind == DeviceKind::discrete_gpu, device.is_cpu(),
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

bool is_automatic(std::string_view selector) { return selector.empty() || selector == "auto"; }

bool matches(const DeviceInfo& device, const std::string& selector) {
  // A software rasteriser is far slower than OpenCL on the same processor.
  if (is_automatic(selector)) return device.api == Api::opencl || is_gpu(device);
  if (selector == "opencl") return device.api == Api::opencl;
  if (selector == "gles") return device.api == Api::gles;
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

// The OpenCL devices, and then those of GLES.
struct Candidates {
  std::vector<opencl::FoundDevice> opencl = opencl::find_devices();
  std::vector<gles::FoundDevice> gles;

  std::vector<DeviceInfo> infos() const {
    std::vector<DeviceInfo> all;
    for (const auto& device : opencl) all.push_back(device.info);
    for (const auto& device : gles) all.push_back(device.info);
    return all;
  }

  void add_gles(bool with_software) {
    gles = gles::find_devices(with_software);
    for (size_t i = 0; i < gles.size(); ++i)
      gles[i].info.index = static_cast<int>(opencl.size() + i);
  }
};

// Finding GLES devices starts their drivers, so it is left out where none could win.
Candidates candidates_for(std::string_view selector) {
  const std::string wanted = resolve_selector(selector);
  Candidates found;
  const bool settled = std::ranges::any_of(found.opencl, [&](const opencl::FoundDevice& each) {
    return matches(each.info, wanted) && (is_gpu(each.info) || !is_automatic(wanted));
  });
  if (!settled) found.add_gles(!is_automatic(wanted));
  return found;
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

std::string resolve_selector(std::string_view selector) {
  std::string wanted = ascii_lower(selector);
  const char* const chosen = std::getenv("CLNN_DEVICE");
  if (is_automatic(wanted) && chosen != nullptr) wanted = ascii_lower(chosen);
  return wanted.empty() ? "auto" : wanted;
}

std::vector<DeviceInfo> list_devices() {
  Candidates found;
  found.add_gles(true);
  return found.infos();
}

DeviceInfo select_device(std::string_view selector) {
  return select_device(candidates_for(selector).infos(), selector);
}

DeviceInfo select_device(const std::vector<DeviceInfo>& devices, std::string_view selector) {
  const std::string wanted = resolve_selector(selector);
  const DeviceInfo* best = nullptr;
  std::string choices;
  for (const DeviceInfo& device : devices) {
    choices += fmt::format("{}{} ({})", choices.empty() ? "" : ", ", device.index, device.name);
    if (!matches(device, wanted)) continue;
    if (best == nullptr || merit(device) > merit(*best)) best = &device;
  }
  if (best != nullptr) return *best;
  require(wanted != "gles", "no GLES device was found. {}", kGlesRemedy);
  require(std::ranges::count(devices, Api::opencl, &DeviceInfo::api) > 0,
          "no OpenCL device was found. {}", kDriverRemedy);
  fail("no device matches '{}'. Install its driver, or choose auto or one of: {}", wanted, choices);
}

std::optional<DeviceInfo> gles_device_for_frames(const std::vector<DeviceInfo>& devices,
                                                 std::string_view render_node) {
  const auto found = std::ranges::find_if(devices, [&](const DeviceInfo& device) {
    // NVIDIA's driver offers the route, but not for other vendors' frames.
    return is_gpu(device) && device.offers(Route::egl_image) &&
           (render_node.empty() || device.render_node.empty()
                ? device.kind == DeviceKind::integrated_gpu
                : device.render_node == render_node);
  });
  return found != devices.end() ? std::optional(*found) : std::nullopt;
}

struct Engine::State {
  std::shared_ptr<Device> device;
  Target target = target_of(device->info());
  CompileContext compile_context{*device};
};

Engine::Engine(std::shared_ptr<Device> device) : state_(new State{std::move(device)}) {}
Engine::~Engine() = default;

Device& Engine::device() const { return *state_->device; }
const DeviceInfo& Engine::info() const { return state_->device->info(); }
CompileContext& Engine::compile_context() { return state_->compile_context; }
const Target& Engine::target() const { return state_->target; }

std::shared_ptr<Engine> Engine::open(std::string_view selector) {
  return open_for_display(nullptr, nullptr, selector);
}

std::shared_ptr<Engine> Engine::open_for_display(void* va_display,
                                                 std::shared_ptr<void> display_owner,
                                                 std::string_view selector) {
  const Candidates found = candidates_for(selector);
  std::vector<DeviceInfo> sharing;
  for (const opencl::FoundDevice& device : found.opencl) {
    if (matches(device.info, resolve_selector(selector)) &&
        opencl::shares_with_display(device, va_display)) {
      sharing.push_back(device.info);
    }
  }
  if (sharing.empty()) {
    va_display = nullptr;
    display_owner = nullptr;
  }
  const size_t index = select_device(sharing.empty() ? found.infos() : sharing, selector).index;
  if (index >= found.opencl.size()) {
    const gles::FoundDevice& chosen = found.gles[index - found.opencl.size()];
    return shared_engine(chosen.display, [&] { return gles::open_device(chosen); });
  }
  const opencl::FoundDevice& chosen = found.opencl[index];
  return shared_engine(std::pair(chosen.id, va_display),
                       [&] { return opencl::open_device(chosen, va_display, display_owner); });
}

std::shared_ptr<Engine> Engine::borrow(const opencl::ContextParameters& parameters) {
  return shared_engine(
      std::tuple(parameters.context, parameters.device_index, parameters.tile, parameters.queue),
      [&] { return opencl::borrow_device(parameters); });
}

std::shared_ptr<Engine> Engine::borrow_gl(const gles::ContextParameters& parameters,
                                          std::shared_ptr<void> owner) {
  return shared_engine(std::tuple(parameters.display, parameters.context),
                       [&] { return gles::borrow_device(parameters, owner); });
}

}  // namespace clnn
