// The public face of a loaded program.

#include <algorithm>

#include "engine/base/error.h"
#include "engine/runtime/loaded_program.h"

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

std::shared_ptr<const Program> Program::build(std::shared_ptr<Engine> engine, Topology topology,
                                              const BuildOptions& options) {
  return build_program(engine, std::move(topology), options, {});
}

Program::Program(std::unique_ptr<const Parts> parts) : parts_(std::move(parts)) {}
Program::~Program() = default;

Engine& Program::engine() const { return *parts_->engine; }
int Program::batch() const { return parts_->batch; }
Precision Program::precision() const { return parts_->precision; }
const std::vector<ProgramPort>& Program::inputs() const { return parts_->inputs; }
const std::vector<ProgramPort>& Program::outputs() const { return parts_->outputs; }
const std::vector<std::string>& Program::original_primitive_names() const {
  return parts_->original_names;
}

std::vector<std::string> Program::input_names() const { return names_of(parts_->inputs); }
std::vector<std::string> Program::output_names() const { return names_of(parts_->outputs); }
size_t Program::input_number(std::string_view name) const {
  return find_port(parts_->inputs, name, "input");
}
size_t Program::output_number(std::string_view name) const {
  return find_port(parts_->outputs, name, "output");
}

std::vector<std::string> Program::all_primitive_names() const {
  return names_of(parts_->primitives);
}

std::vector<std::string> Program::executed_primitive_names() const {
  std::vector<std::string> names;
  for (const Primitive& each : parts_->primitives) {
    if (!each.kernels.empty()) names.push_back(each.name);
  }
  return names;
}

const Primitive& Program::primitive(std::string_view name) const {
  const auto found = parts_->primitive_numbers.find(name);
  if (found != parts_->primitive_numbers.end()) return parts_->primitives[found->second];
  for (const Primitive& each : parts_->primitives) {
    require(!lists(each.fused, name), R"(the primitive "{}" was fused into "{}")", name, each.name);
  }
  require(!lists(parts_->original_names, name), "the primitive \"{}\" was optimised away", name);
  fail("there is no primitive named \"{}\"", name);
}

}  // namespace clnn
