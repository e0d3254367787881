#include "engine/dispatch/glsl_source.h"

#include "engine/base/error.h"

namespace clnn {
namespace {

using Kind = KernelParameter::Kind;

std::string storage_block(const KernelParameter& tensor, int binding) {
  const bool input = tensor.kind == Kind::input;
  std::string element = "uint";
  if (numeric_of(tensor.type) == Numeric::real) {
    element = fmt::format("{}_F{}", input ? "INPUT" : "OUTPUT", 8 * size_of(tensor.type));
  }
  // What is narrower than a word is stored with atomics, which read too.
  const char* access = input ? "readonly" : size_of(tensor.type) < 4 ? "" : "writeonly";
  return fmt::format(
      "layout(std430, binding = {0}) restrict {1} buffer {3}_block {{ {2} {3}_data[]; }};\n",
      binding, access, element, tensor.name);
}

}  // namespace

std::string glsl_prelude(const KernelSource& source) {
  return fmt::format("#define VECTOR_INPUTS {:d}\n{}{}",
                     source.width > 1 && !source.joins_constants, kernel_file("prelude/glsl.h"),
                     kernel_file("prelude/glsl_storage.h"));
}

std::string glsl_declarations(const KernelSource& source) {
  std::string text = "#define SHARED_ARRAYS\n";
  std::string numbers = "int samples;";
  int buffers = 0;
  int textures = 0;
  for (const KernelParameter& parameter : source.parameters) {
    const auto& [kind, name, type] = parameter;
    const bool is_number = kind == Kind::integer || kind == Kind::real;
    numbers += fmt::format(" {} {}{};", kind == Kind::real ? "float" : "int", name,
                           is_number ? "" : "_offset");
    if (kind == Kind::image) {
      text +=
          fmt::format("layout(binding = {}) uniform highp sampler2D {}_data;\n", textures++, name);
    } else if (!is_number) {
      text += storage_block(parameter, buffers++);
    }
  }
  for (const auto& [type, name, size] : source.shared_arrays)
    text += fmt::format("shared {} {}[{}];\n", type, name, size);
  return text + fmt::format("layout(std140, binding = 0) uniform Numbers {{ {} }};\n", numbers);
}

}  // namespace clnn
