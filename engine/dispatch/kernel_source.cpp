#include "engine/dispatch/kernel_source.h"

#include <algorithm>
#include <map>

#include "engine/base/error.h"
#include "engine/dispatch/glsl_source.h"
#include "engine/dispatch/opencl_element.h"

namespace clnn {
namespace {

using Kind = KernelParameter::Kind;

std::string assemble(const KernelSource& source, std::string_view prelude,
                     std::string_view declarations) {
  std::string text = source.constants;
  text += prelude;
  if (source.inline_ptx) text += kernel_file("nvidia/ptx.h");
  text += kernel_file("prelude/math.h");
  if (source.has_levels) text += kernel_file("prelude/levels.h");
  text += declarations;
  text += source.generated;
  for (const std::string& name : source.files) text += kernel_file(name);
  return text + source.application_text;
}

// Lets the entry point pass its parameters on to the function that runs one group.
std::string walking_definitions(const KernelSource& source) {
  std::string text = "#define WALKS_GROUPS\n#define ARGUMENTS";
  for (const auto& [kind, name, type] : source.parameters) {
    const bool is_number = kind == Kind::integer || kind == Kind::real;
    text += is_number ? ", " + name : fmt::format(", {0}_data, {0}_offset", name);
  }
  return text + "\n";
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
    const bool is_number = kind == Kind::integer || kind == Kind::real;
    const std::string number = is_number ? name : name + "_offset";
    const std::string declared = (kind == Kind::real ? "float " : "int ") + number;
    if (!source.packs_scalars) text += ", " + declared;
    members += fmt::format(" {};", declared);
    unpacked += fmt::format(" const {} = numbers.of[PART].{};", declared, number);
  }
  if (source.packs_scalars)
    text += fmt::format(
        ", Numbers numbers\ntypedef struct {{ struct {{{} }} of[PARTS]; }} Numbers;", members);
  text += "\n#define SHARED_ARRAYS";
  for (const auto& [type, name, size] : source.shared_arrays)
    text += fmt::format(" SHARED {} {}[{}];", type, name, size);
  text = assemble(source, kernel_file("prelude/opencl.h"), text + "\n");
  if (source.walks_groups) text.insert(0, walking_definitions(source));
  constexpr std::string_view kOpening = "\nKERNEL {";
  if (source.packs_scalars)
    text.insert(text.rfind(kOpening) + kOpening.size(), unpacked + " LEAVE_IF_IDLE;");
  return text;
}

}  // namespace

std::string_view kernel_file(std::string_view name) {
  static const std::map<std::string_view, std::string_view> files{
#include "kernels/kernel_files.inc"
  };
  return files.at(name);
}

KernelText text_of(const KernelSource& source) {
  if (source.dialect == Dialect::glsl) {
    return {"#version 310 es\n" +
            assemble(source, glsl_prelude(source), glsl_declarations(source))};
  }
  // PoCL 7 declares no image functions once OpenCL C 1.2 is named, though that is the default.
  const bool images =
      std::ranges::count(source.parameters, Kind::image, &KernelParameter::kind) > 0;
  return {to_opencl(source), images ? "-w" : "-cl-std=CL1.2 -w"};
}

}  // namespace clnn
