#include "engine/dispatch/joined_constants.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/dispatch/opencl_element.h"

namespace clnn {
namespace {

using Kind = KernelParameter::Kind;

constexpr int64_t kAlignment = 128;

// From NAME_start, which is in bytes. GLSL has no pointers, but reads any type from words.
std::string accessors(Dialect dialect, const KernelParameter& constant) {
  if (dialect == Dialect::glsl) {
    return fmt::format("#define {0}_data constants_data\n#define {0}_offset ({0}_start / {1})\n",
                       constant.name, size_of(constant.type));
  }
  return fmt::format(
      "#define {0}_data ((global const {1}*)(constants_data + constants_offset + {0}_start))\n"
      "#define {0}_offset 0\n",
      constant.name, opencl_element(constant.type));
}

}  // namespace

int buffer_count(const Dispatch& dispatch) {
  const auto& all = dispatch.source.parameters;
  return static_cast<int>(std::ranges::count(all, Kind::input, &KernelParameter::kind) +
                          std::ranges::count(all, Kind::output, &KernelParameter::kind));
}

void join_constants(Dispatch& dispatch) {
  ConstantArgument all;
  for (size_t i = 0; i < dispatch.arguments.size(); ++i) {
    const auto* bytes = std::get_if<ConstantArgument>(&dispatch.arguments[i]);
    const int64_t start = round_up(std::ssize(all), kAlignment);
    if (bytes == nullptr || start + std::ssize(*bytes) > kMaxElements) continue;
    KernelParameter& parameter = dispatch.source.parameters[i];
    dispatch.source.generated += accessors(dispatch.source.dialect, parameter);
    all.resize(start);
    all.insert(all.end(), bytes->begin(), bytes->end());
    parameter = {Kind::integer, parameter.name + "_start"};
    dispatch.arguments[i] = static_cast<int32_t>(start);
  }
  if (all.empty()) return;
  dispatch.source.joins_constants = true;
  dispatch.source.parameters.push_back({Kind::input, "constants", DataType::u8});
  dispatch.arguments.emplace_back(std::move(all));
}

}  // namespace clnn
