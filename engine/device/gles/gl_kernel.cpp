#include "engine/device/gles/gl_kernel.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "engine/base/shape.h"
#include "engine/device/gles/gl_memory.h"

namespace clnn::gles {
namespace {

template <typename Getter>
std::string log_of(GLuint object, Getter get) {
  std::string log(8192, '\0');
  GLsizei length = 0;
  get(object, static_cast<GLsizei>(log.size()), &length, log.data());
  return log.substr(0, length);
}

// Gives the compiler's log.
std::string compile_into(GLuint program, const std::string& source) {
  const GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
  const char* text = source.c_str();
  glShaderSource(shader, 1, &text, nullptr);
  glCompileShader(shader);
  glAttachShader(program, shader);
  glProgramParameteri(program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
  glLinkProgram(program);
  std::string log = log_of(shader, glGetShaderInfoLog);
  glDetachShader(program, shader);
  glDeleteShader(shader);
  return log;
}

// A serialized program is the driver's format, and then its bytes.
void load_into(GLuint program, const std::string& serialized) {
  GLenum format = 0;
  if (serialized.size() <= sizeof format) return;
  std::memcpy(&format, serialized.data(), sizeof format);
  glProgramBinary(program, format, serialized.data() + sizeof format,
                  static_cast<GLsizei>(serialized.size() - sizeof format));
  glGetError();  // An unknown format shows in the link status too.
}

}  // namespace

GlBinary::GlBinary(std::shared_ptr<Context> context, Form form, const std::string& text)
    : context_(std::move(context)) {
  context_->run([&] {
    program_ = glCreateProgram();
    std::string log;
    if (form == Form::source) {
      log = compile_into(program_, text);
    } else {
      load_into(program_, text);
    }
    GLint linked = GL_FALSE;
    glGetProgramiv(program_, GL_LINK_STATUS, &linked);
    if (linked == GL_FALSE) {
      log += log_of(program_, glGetProgramInfoLog);
      glDeleteProgram(program_);
      fail("the GLSL compiler failed:\n{}", log);
    }
    window_start_ = glGetUniformLocation(program_, "window_start");
    GLint limit = 0;
    glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_COUNT, 0, &limit);
    max_groups_ = limit;
  });
}

GlBinary::~GlBinary() {
  context_->post([program = program_] { glDeleteProgram(program); });
}

std::unique_ptr<Kernel> GlBinary::make_kernel(const std::string& /*entry_point*/) const {
  return std::make_unique<GlKernel>(shared_from_this());
}

std::string GlBinary::serialize() const {
  return context_->run([this] {
    GLint length = 0;
    glGetProgramiv(program_, GL_PROGRAM_BINARY_LENGTH, &length);
    require(length > 0, "the GLES driver gives no program binary");
    GLenum format = 0;
    std::string bytes(sizeof format + length, '\0');
    glGetProgramBinary(program_, length, &length, &format, bytes.data() + sizeof format);
    check("reading a program binary");
    std::memcpy(bytes.data(), &format, sizeof format);
    return bytes.substr(0, sizeof format + length);
  });
}

// A kernel's uniform buffer. Only the context's thread changes it.
struct GlKernel::Numbers {
  explicit Numbers(std::shared_ptr<const GlBinary> of) : binary(std::move(of)) {}
  ~Numbers() {
    binary->context_->post([name = buffer] { glDeleteBuffers(1, &name); });
  }

  void bind(const std::vector<GLuint>& words) {
    if (buffer == 0) glGenBuffers(1, &buffer);
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, buffer);
    if (words == held) return;
    held = words;
    // New storage, so that nothing waits for the launches that read the old numbers.
    glBufferData(GL_UNIFORM_BUFFER, std::ssize(std::as_bytes(std::span(held))), held.data(),
                 GL_DYNAMIC_DRAW);
  }

  std::shared_ptr<const GlBinary> binary;
  GLuint buffer = 0;
  std::vector<GLuint> held;
};

struct GlKernel::Bindings {
  explicit Bindings(const std::vector<Slot>& slots) {
    for (const auto& [kind, value] : slots) {
      if (kind == Slot::Kind::number) words.push_back(value);
      if (kind == Slot::Kind::buffer) buffers.push_back(value);
      if (kind == Slot::Kind::texture) textures.push_back(value);
    }
    words.resize(round_up(std::ssize(words), 4));  // A block is whole vectors.
  }

  void bind() const {
    for (GLuint point = 0; point < buffers.size(); ++point)
      glBindBufferBase(GL_SHADER_STORAGE_BUFFER, point, buffers[point]);
    for (GLuint unit = 0; unit < textures.size(); ++unit) {
      glActiveTexture(GL_TEXTURE0 + unit);
      glBindTexture(GL_TEXTURE_2D, textures[unit]);
    }
  }

  std::vector<GLuint> words;
  std::vector<GLuint> buffers;
  std::vector<GLuint> textures;
};

GlKernel::GlKernel(std::shared_ptr<const GlBinary> binary)
    : numbers_(std::make_shared<Numbers>(std::move(binary))) {}

void GlKernel::set_argument(size_t index, const KernelArgument& value) {
  slots_.resize(std::max(slots_.size(), index + 1));
  bindings_ = nullptr;
  if (const auto* memory = std::get_if<std::shared_ptr<Memory>>(&value)) {
    require(*memory != nullptr, "argument {} of a shader is null", index);
    slots_[index] = {(*memory)->image() ? Slot::Kind::texture : Slot::Kind::buffer,
                     GlMemory::of(**memory, *numbers_->binary->context_).name()};
  } else if (const auto* integer = std::get_if<int32_t>(&value)) {
    slots_[index] = {Slot::Kind::number, std::bit_cast<GLuint>(*integer)};
  } else if (const auto* real = std::get_if<float>(&value)) {
    slots_[index] = {Slot::Kind::number, std::bit_cast<GLuint>(*real)};
  } else {
    fail("argument {} is a structure, and a shader takes its numbers one by one", index);
  }
}

Worker::Task GlKernel::launch(const Grid& grid) const {
  const GlBinary& binary = *numbers_->binary;
  require(grid.groups[0] <= binary.max_groups_ || binary.window_start_ >= 0,
          "{} groups are more than the device's {}, and the shader has no window_start",
          grid.groups[0], binary.max_groups_);
  if (!bindings_) bindings_ = std::make_shared<Bindings>(slots_);
  return [&binary, numbers = numbers_, bindings = bindings_, groups = grid.groups] {
    glUseProgram(binary.program_);
    numbers->bind(bindings->words);
    bindings->bind();
    for (size_t start = 0; start < groups[0]; start += binary.max_groups_) {
      glUniform1i(binary.window_start_, static_cast<GLint>(start));
      glDispatchCompute(std::min(groups[0] - start, binary.max_groups_), groups[1], groups[2]);
    }
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
  };
}

}  // namespace clnn::gles
