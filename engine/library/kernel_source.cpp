#include "engine/library/kernel_source.h"

#include <map>

#include "engine/base/error.h"
#include "engine/library/opencl_element.h"

namespace clnn {
namespace {

using Kind = KernelParameter::Kind;

std::string assemble(const KernelSource& source, std::string_view prelude,
                     std::string_view declarations) {
  std::string text = source.constants;
  text += kernel_file(prelude);
  if (source.inline_ptx) text += kernel_file("nvidia/ptx.h");
  text += kernel_file("prelude/math.h");
  text += declarations;
  text += source.generated;
  for (const std::string& name : source.files) text += kernel_file(name);
  return text + source.application_text;
}

}  // namespace

std::string_view kernel_file(std::string_view name) {
  static const std::map<std::string_view, std::string_view> files{
#include "kernels/kernel_files.inc"
  };
  return files.at(name);
}

std::string to_opencl(const KernelSource& source) {
  std::string text = "#define PARAMETERS";
  std::string members;
  std::string unpacked;
  for (const auto& [kind, name, type] : source.parameters) {
    if (kind == Kind::image) {
      text += fmt::format(", read_only image2d_t {}_data", name);
    } else if (kind == Kind::input || kind == Kind::output) {
      text += fmt::format(", global {}{}* restrict {}_data", kind == Kind::input ? "const " : "",
                          opencl_element(type), name);
    }
    const std::string number =
        kind == Kind::integer || kind == Kind::real ? name : name + "_offset";
    const std::string declared = (kind == Kind::real ? "float " : "int ") + number;
    if (!source.packs_numbers) text += ", " + declared;
    members += fmt::format(" {};", declared);
    unpacked += fmt::format(" const {} = numbers.of[PART].{};", declared, number);
  }
  if (source.packs_numbers)
    text += fmt::format(
        ", Numbers numbers\ntypedef struct {{ struct {{{} }} of[PARTS]; }} Numbers;", members);
  text += "\n#define SHARED_ARRAYS";
  for (const auto& [type, name, size] : source.shared_arrays) {
    // Without volatile, PoCL 7 gives wrong results where a kernel reuses an array after a barrier.
    text += fmt::format(" volatile local {} {}[{}];", type, name, size);
  }
  text = assemble(source, "prelude/opencl.h", text + "\n");
  constexpr std::string_view kOpening = "\nKERNEL {";
  if (source.packs_numbers)
    text.insert(text.rfind(kOpening) + kOpening.size(), unpacked + " LEAVE_IF_IDLE;");
  return text;
}

std::string to_glsl(const KernelSource& source) {
  std::string text = "#define SHARED_ARRAYS\n";
  int binding = 0;
  for (const auto& [kind, name, type] : source.parameters) {
    if (kind == Kind::integer || kind == Kind::real) {
      text += fmt::format("uniform {} {};\n", kind == Kind::real ? "float" : "int", name);
    } else if (kind == Kind::image) {
      text += fmt::format("uniform highp sampler2D {0}_data;\nuniform int {0}_offset;\n", name);
    } else {
      text += fmt::format(
          "layout(std430, binding = {0}) {1} buffer {3}_block {{ {2} {3}_data[]; }};\n"
          "uniform int {3}_offset;\n",
          binding++, kind == Kind::input ? "readonly" : "writeonly",
          numeric_of(type) == Numeric::real ? "float" : "int", name);
    }
  }
  for (const auto& [type, name, size] : source.shared_arrays) {
    text += fmt::format("shared {} {}[{}];\n", type, name, size);
  }
  return "#version 310 es\n" + assemble(source, "prelude/glsl.h", text);
}

}  // namespace clnn
