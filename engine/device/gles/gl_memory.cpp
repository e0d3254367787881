#include "engine/device/gles/gl_memory.h"

#include <algorithm>
#include <utility>

#include "engine/base/shape.h"

namespace clnn::gles {

std::shared_ptr<Memory> GlMemory::buffer(std::shared_ptr<Context> context, size_t size_bytes,
                                         const std::byte* bytes) {
  // Shaders see whole elements of up to 16 bytes, and GL binds no empty buffer.
  const auto size = static_cast<GLsizeiptr>(size_bytes);
  const GLsizeiptr padded = round_up(std::max<GLsizeiptr>(size, 1), 16);
  const GLuint name = context->run([&] {
    GLuint made = 0;
    glGenBuffers(1, &made);
    glBindBuffer(GL_COPY_WRITE_BUFFER, made);
    glBufferData(GL_COPY_WRITE_BUFFER, padded, nullptr,
                 bytes != nullptr ? GL_STATIC_DRAW : GL_STATIC_COPY);
    if (bytes != nullptr) glBufferSubData(GL_COPY_WRITE_BUFFER, 0, size, bytes);
    try {
      check(fmt::format("allocating {} bytes", size_bytes));
    } catch (const Error&) {
      glDeleteBuffers(1, &made);
      throw;
    }
    return made;
  });
  return std::make_shared<GlMemory>(std::move(context), name, size_bytes, std::nullopt,
                                    [name] { glDeleteBuffers(1, &name); });
}

GlMemory::GlMemory(std::shared_ptr<Context> context, GLuint name, size_t size_bytes,
                   std::optional<ImageLayout> image, Worker::Task release)
    : context_(std::move(context)),
      name_(name),
      size_bytes_(size_bytes),
      image_(image),
      release_(std::move(release)) {}

GlMemory::~GlMemory() {
  if (release_) context_->post(std::move(release_));
}

const GlMemory& GlMemory::of(const Memory& memory, const Context& context) {
  const auto* ours = dynamic_cast<const GlMemory*>(&memory);
  require(ours != nullptr && ours->context_.get() == &context,
          "the memory belongs to another engine");
  return *ours;
}

std::shared_ptr<Memory> texture_memory(std::shared_ptr<Context> context, GLuint name,
                                       const ImageLayout& layout, Worker::Task release) {
  const size_t bytes = static_cast<size_t>(layout.width) * layout.height * layout.texel_bytes();
  return std::make_shared<GlMemory>(std::move(context), name, bytes, layout, std::move(release));
}

}  // namespace clnn::gles
