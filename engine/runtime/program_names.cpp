// What a program tells about its ports and primitives.

#include <algorithm>

#include "engine/base/error.h"
#include "engine/runtime/program.h"

namespace clnn {
namespace {

template <typename Named>
std::vector<std::string> names_of(const std::vector<Named>& all) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Named& each : all) names.push_back(each.name);
  return names;
}

size_t find_port(const std::vector<ProgramPort>& ports, std::string_view name,
                 std::string_view kind) {
  std::string names;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].name == name) return i;
    names += fmt::format("{}\"{}\"", i > 0 ? ", " : "", ports[i].name);
  }
  fail("the model has no {0} \"{1}\"; its {0}s are {2}", kind, name, names);
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

std::vector<std::string> Program::input_names() const { return names_of(inputs_); }
std::vector<std::string> Program::output_names() const { return names_of(outputs_); }
size_t Program::input_number(std::string_view name) const {
  return find_port(inputs_, name, "input");
}
size_t Program::output_number(std::string_view name) const {
  return find_port(outputs_, name, "output");
}

std::vector<std::string> Program::all_primitive_names() const { return names_of(primitives_); }

std::vector<std::string> Program::executed_primitive_names() const {
  std::vector<std::string> names;
  for (const Primitive& each : primitives_) {
    if (!each.kernels.empty()) names.push_back(each.name);
  }
  return names;
}

const Primitive& Program::primitive(std::string_view name) const {
  const auto found = primitive_numbers_.find(name);
  if (found != primitive_numbers_.end()) return primitives_[found->second];
  for (const Primitive& each : primitives_) {
    require(!lists(each.fused, name), R"(the primitive "{}" was fused into "{}")", name, each.name);
  }
  require(!lists(original_names_, name), "the primitive \"{}\" was optimised away", name);
  fail("there is no primitive named \"{}\"", name);
}

}  // namespace clnn
