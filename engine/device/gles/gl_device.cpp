#include "engine/device/gles/gl_device.h"

#include <utility>

#include "engine/device/gles/egl_image.h"
#include "engine/device/gles/gl_kernel.h"
#include "engine/device/gles/gl_memory.h"
#include "engine/device/gles/gl_queue.h"

namespace clnn::gles {
namespace {

// GLES has no faster kind of host memory.
class HostBytes final : public PinnedMemory {
 public:
  explicit HostBytes(size_t count) : bytes_(count) {}
  std::span<std::byte> bytes() override { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

class GlDevice final : public Device, public Sharing {
 public:
  GlDevice(std::shared_ptr<Context> context, DeviceInfo info)
      : context_(std::move(context)), info_(std::move(info)) {}

  const DeviceInfo& info() const override { return info_; }

  std::shared_ptr<Memory> allocate(size_t bytes) override { return buffer(bytes, nullptr); }
  std::shared_ptr<Memory> upload(std::span<const std::byte> bytes) override {
    return buffer(bytes.size(), bytes.data());
  }
  std::shared_ptr<Memory> wrap(std::span<const std::byte> bytes) override { return upload(bytes); }
  std::unique_ptr<PinnedMemory> allocate_pinned(size_t bytes) override {
    return std::make_unique<HostBytes>(bytes);
  }

  std::shared_ptr<Binary> compile(const std::string& source, const std::string& options) override {
    require(options.empty(), "GLSL has no compiler options; put #define lines in the source");
    return std::make_shared<GlBinary>(context_, GlBinary::Form::source, source);
  }
  std::shared_ptr<Binary> load(const std::string& serialized,
                               const std::string& /*options*/) override {
    return std::make_shared<GlBinary>(context_, GlBinary::Form::serialized, serialized);
  }

  std::unique_ptr<Queue> make_queue(bool profiling) override {
    return make_gl_queue(context_, profiling);
  }

  const ContextParameters& parameters() const override { return context_->parameters(); }
  std::shared_ptr<Memory> share(unsigned texture, const ImageLayout& layout) override {
    require(parameters().context != nullptr, "the engine shares no GL context");
    return texture_memory(context_, texture, layout);
  }
  std::shared_ptr<Memory> share(const DmaBufImage& image) override {
    return import_dma_buf(context_, image);
  }
  void run_after(void* fence) override {
    context_->post([sync = static_cast<GLsync>(fence)] {
      glWaitSync(sync, 0, GL_TIMEOUT_IGNORED);
      glDeleteSync(sync);
    });
  }

 private:
  std::shared_ptr<Memory> buffer(size_t size, const std::byte* bytes) const {
    require(size <= info_.max_allocation_bytes,
            "cannot allocate {} bytes: {} takes at most {} at once. Use a smaller batch or input",
            size, info_.name, info_.max_allocation_bytes);
    return GlMemory::buffer(context_, size, bytes);
  }

  std::shared_ptr<Context> context_;
  DeviceInfo info_;
};

}  // namespace

Sharing& Sharing::of(Device& device) {
  auto* const gl_device = dynamic_cast<GlDevice*>(&device);
  require(gl_device != nullptr, "the engine runs on OpenCL, and this needs device=gles");
  return *gl_device;
}

std::shared_ptr<Device> make_gl_device(std::shared_ptr<Context> context, DeviceInfo info) {
  return std::make_shared<GlDevice>(std::move(context), std::move(info));
}

}  // namespace clnn::gles
