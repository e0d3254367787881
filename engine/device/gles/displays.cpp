#include "engine/device/gles/displays.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/device/cl/facts.h"
#include "engine/device/gles/egl_image.h"
#include "engine/device/gles/gl_device.h"

namespace clnn::gles {
namespace {

using opencl::GpuTarget;

std::string gl_text(GLenum name) { return reinterpret_cast<const char*>(glGetString(name)); }

bool is_software(std::string_view renderer) {
  constexpr std::array kMarks{"llvmpipe", "softpipe", "SwiftShader", "Software Rasterizer"};
  return std::ranges::any_of(
      kMarks, [&](const char* mark) { return renderer.find(mark) != std::string_view::npos; });
}

// Plain GLES tells neither a size nor whose memory is used. These only rank kernels and batches.
void guess_size(DeviceInfo& info) {
  const GpuTarget target = opencl::target_from_name(info.name);
  const bool large = target == GpuTarget::nvidia || opencl::names_a_discrete_card(info.name);
  const bool desktop = target == GpuTarget::amd || target == GpuTarget::intel;
  info.kind = is_software(info.name) ? DeviceKind::other
              : large                ? DeviceKind::discrete_gpu
                                     : DeviceKind::integrated_gpu;
  info.compute_units = large ? 64 : desktop ? 16 : 4;
  // NVIDIA's driver tells, and others give an error. From a Jetson to an H100 no guess would do.
  constexpr GLenum kSmCount = 0x933B;
  if (const GLint units = gl_integer(kSmCount); glGetError() == GL_NO_ERROR)
    info.compute_units = units;
  info.item_registers = opencl::item_registers(target);
  if (target != GpuTarget::unknown)
    info.group_size_hint = static_cast<int>(opencl::default_local_size(target)[0]);
}

DeviceInfo describe(Context& context) {
  return context.run([&] {
    GLint64 block_bytes = 0;
    glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &block_bytes);
    GLint group_width = 0;
    glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0, &group_width);
    DeviceInfo info{
        .name = gl_text(GL_RENDERER),
        .platform = gl_text(GL_VENDOR) + " OpenGL ES",
        .driver_version = gl_text(GL_VERSION),
        .api_version = gl_text(GL_SHADING_LANGUAGE_VERSION),
        .api = Api::gles,
        .max_group_size = std::min(group_width, gl_integer(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS)),
        .local_memory_bytes = static_cast<size_t>(gl_integer(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE)),
        .max_allocation_bytes = static_cast<size_t>(block_bytes),
        .max_kernel_buffers = std::min(gl_integer(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                                       gl_integer(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS)),
        .routes = {Route::gl_texture}};
    guess_size(info);
    info.is_proven = info.name.starts_with("llvmpipe");
    if (imports_dma_bufs(context.parameters().display)) info.routes.push_back(Route::egl_image);
    info.routes.push_back(Route::host_copy);
    return info;
  });
}

// Adds nothing if the driver fails, or is older than GLES 3.1.
void try_display(EGLDeviceEXT device, EGLDisplay display, std::vector<FoundDevice>& found) try {
  Context context({display}, nullptr);
  found.push_back({device, display, describe(context), tiled_modifiers(display)});
} catch (const Error&) {
}

std::vector<FoundDevice> probe(bool software) {
  std::vector<FoundDevice> found;
  // The drivers of most boards and phones have only the default display.
  if (!has_extension(EGL_NO_DISPLAY, "EGL_EXT_platform_device")) {
    if (!software) try_display(nullptr, eglGetDisplay(EGL_DEFAULT_DISPLAY), found);
    return found;
  }
  const auto device_text =
      extension_function<PFNEGLQUERYDEVICESTRINGEXTPROC>("eglQueryDeviceStringEXT");
  const auto display_of =
      extension_function<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT");
  std::array<EGLDeviceEXT, 32> devices{};
  EGLint count = 0;
  extension_function<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT")(devices.size(),
                                                                      devices.data(), &count);
  for (EGLDeviceEXT device : std::span(devices).first(count)) {
    const char* extensions = device_text(device, EGL_EXTENSIONS);
    if (lists(extensions, "EGL_MESA_device_software") != software) continue;
    constexpr EGLint kRenderNodeFile = 0x3377;
    const char* node = lists(extensions, "EGL_EXT_device_drm_render_node")
                           ? device_text(device, kRenderNodeFile)
                           : nullptr;
    try_display(device, display_of(EGL_PLATFORM_DEVICE_EXT, device, nullptr), found);
    if (node != nullptr && !found.empty() && found.back().egl_device == device)
      found.back().info.render_node = node;
  }
  // A board's own driver may stand beside Mesa's, and list no device.
  if (found.empty() && !software) {
    try_display(nullptr, eglGetDisplay(EGL_DEFAULT_DISPLAY), found);
    std::erase_if(found, [](const FoundDevice& each) { return is_software(each.info.name); });
  }
  return found;
}

}  // namespace

std::vector<FoundDevice> find_devices(bool with_software) {
  static const std::vector<FoundDevice> hardware = probe(false);
  if (!with_software) return hardware;
  static const std::vector<FoundDevice> software = probe(true);
  std::vector<FoundDevice> all = hardware;
  all.insert(all.end(), software.begin(), software.end());
  return all;
}

std::shared_ptr<Device> open_device(const FoundDevice& found) {
  return make_gl_device(std::make_shared<Context>(ContextParameters{found.display}, nullptr),
                        found.info);
}

std::shared_ptr<Device> borrow_device(const ContextParameters& parameters,
                                      std::shared_ptr<void> owner) {
  require(parameters.context != nullptr, "the application's EGLContext is null");
  const auto context = std::make_shared<Context>(parameters, std::move(owner));
  DeviceInfo info = describe(*context);
  info.index = -1;
  return make_gl_device(context, std::move(info));
}

}  // namespace clnn::gles
