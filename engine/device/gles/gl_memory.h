#pragma once

#include <memory>

#include "engine/device/gles/context.h"

namespace clnn::gles {

// A storage buffer or a texture, by its name in the context.
class GlMemory final : public Memory {
 public:
  // Blocks. `bytes` are copied if they are given.
  static std::shared_ptr<Memory> buffer(std::shared_ptr<Context> context, size_t size_bytes,
                                        const std::byte* bytes);
  // `release` is a task of the context, for when the memory has gone.
  GlMemory(std::shared_ptr<Context> context, GLuint name, size_t size_bytes,
           std::optional<ImageLayout> image, Worker::Task release);
  ~GlMemory() override;

  // Throws Error if the memory belongs to another device.
  static const GlMemory& of(const Memory& memory, const Context& context);

  GLuint name() const { return name_; }
  size_t size_bytes() const override { return size_bytes_; }
  std::optional<ImageLayout> image() const override { return image_; }

 private:
  std::shared_ptr<Context> context_;
  GLuint name_;
  size_t size_bytes_;
  std::optional<ImageLayout> image_;
  Worker::Task release_;
};

std::shared_ptr<Memory> texture_memory(std::shared_ptr<Context> context, GLuint name,
                                       const ImageLayout& layout, Worker::Task release = nullptr);

}  // namespace clnn::gles
