#include "engine/device/cl/facts.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "engine/device/cl/cl_device.h"

namespace clnn::opencl {
namespace {

// The whole number that directly follows `marker`.
std::optional<int> number_after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + marker.size());
  int number = 0;
  const bool found = std::from_chars(text.begin(), text.end(), number).ec == std::errc();
  return found ? std::optional(number) : std::nullopt;
}

bool has_batch_modifier(const cl::Device& device) {
  cl_bitfield controls = 0;
  return has_extension(device, "cl_arm_scheduling_controls") &&
         clGetDeviceInfo(device(), CL_DEVICE_SCHEDULING_CONTROLS_CAPABILITIES_ARM, sizeof controls,
                         &controls, nullptr) == CL_SUCCESS &&
         (controls & CL_DEVICE_SCHEDULING_WORKGROUP_BATCH_SIZE_MODIFIER_ARM) != 0;
}

}  // namespace

GpuTarget target_from_name(std::string_view name) {
  constexpr std::pair<std::string_view, GpuTarget> kMarks[] = {
      {"Mali", GpuTarget::mali},      {"Immortalis", GpuTarget::mali},
      {"Adreno", GpuTarget::adreno},  {"Intel", GpuTarget::intel},
      {"AMD", GpuTarget::amd},        {"Radeon", GpuTarget::amd},
      {"gfx", GpuTarget::amd},        {"NVIDIA", GpuTarget::nvidia},
      {"GeForce", GpuTarget::nvidia}, {"Quadro", GpuTarget::nvidia},
      {"Tesla", GpuTarget::nvidia}};
  for (const auto& [mark, target] : kMarks) {
    if (name.find(mark) != std::string_view::npos) return target;
  }
  return GpuTarget::unknown;
}

bool names_a_discrete_card(std::string_view name) {
  // Mesa names AMD's chips. Those of APUs have other names.
  constexpr std::array kMarks{"navi",     "polaris", "vega10", "vega20", "cichlid", "flounder",
                              "cavefish", "goby",    "gfx120", "(DG1)",  "(DG2)",   "(BMG"};
  return std::ranges::any_of(
      kMarks, [&](const char* mark) { return name.find(mark) != std::string_view::npos; });
}

std::optional<int> driver_kit_version(std::string_view device_version) {
  return number_after(device_version, " v1.r");
}

std::array<size_t, 3> default_local_size(GpuTarget target) {
  switch (target) {
    case GpuTarget::cpu: return {1, 1, 1};
    case GpuTarget::nvidia:
    case GpuTarget::adreno: return {128, 1, 1};
    case GpuTarget::mali:
    case GpuTarget::intel:
    case GpuTarget::amd: return {64, 1, 1};
    case GpuTarget::unknown: break;
  }
  return {32, 1, 1};
}

int item_registers(GpuTarget target) {
  return target == GpuTarget::nvidia || target == GpuTarget::amd ? 255 : 64;
}

DeviceFacts facts_of(Device& device) {
  const DeviceInfo& info = device.info();
  // A CPU's name tells of its maker too.
  const GpuTarget target = info.is_cpu() ? GpuTarget::cpu : target_from_name(info.name);
  std::array<size_t, 3> local_size = default_local_size(target);
  local_size[0] = std::min<size_t>(local_size[0], info.max_group_size);
  if (info.api == Api::gles) return {.target = target, .default_local_size = local_size};
  return checked([&] {
    const cl::Device handle(Sharing::of(device).device_id(), true);
    return DeviceFacts{.target = target,
                       .version_major = number_after(info.api_version, "OpenCL ").value_or(0),
                       .version_minor = number_after(info.api_version, ".").value_or(0),
                       .int64_atomics = has_extension(handle, "cl_khr_int64_base_atomics"),
                       .work_group_batch_modifier = has_batch_modifier(handle),
                       .driver_kit_version = driver_kit_version(info.api_version),
                       .default_local_size = local_size};
  });
}

size_t max_group_size(Device& device, const Kernel& kernel) {
  if (device.info().api == Api::gles) return device.info().max_group_size;
  return static_cast<const ClKernel&>(kernel).max_group_size();
}

}  // namespace clnn::opencl
