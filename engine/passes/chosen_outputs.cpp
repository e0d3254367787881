#include "engine/passes/chosen_outputs.h"

#include <algorithm>
#include <map>
#include <optional>

#include "engine/base/error.h"
#include "engine/passes/provenance.h"

namespace clnn {
namespace {

// A primitive's result is its last node.
std::map<std::string, NodeId> primitive_results(const Topology& topology) {
  std::map<std::string, NodeId> results;
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (!topology.constant(id)) results[topology[id].name] = id;
  }
  return results;
}

const Port* find_port(const std::vector<Port>& ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  return found == ports.end() ? nullptr : &*found;
}

void add_plain_output(Topology& topology, const std::string& name, NodeId id) {
  topology.add_output(name, id,
                      topology[id].numeric == Numeric::real ? DataType::f32 : DataType::i64);
}

}  // namespace

void choose_outputs(Topology& topology, const std::vector<std::string>& names) {
  const std::vector<Port> declared = topology.outputs();
  const std::map<std::string, NodeId> results = primitive_results(topology);
  topology.clear_outputs();
  for (const std::string& name : names) {
    require(find_port(topology.outputs(), name) == nullptr, "the output \"{}\" is chosen twice",
            name);
    if (const Port* port = find_port(declared, name)) {
      topology.add_output(name, port->node, port->type);
    } else if (const std::optional<NodeId> value = topology.find_value(name)) {
      add_plain_output(topology, name, *value);
    } else {
      require(results.contains(name), "there is no output, tensor or primitive named \"{}\"", name);
      add_plain_output(topology, name, results.at(name));
    }
  }
}

void expose_primitives(Topology& topology) {
  const std::map<std::string, NodeId> results = primitive_results(topology);
  for (const std::string& name : primitive_names(topology)) {
    if (find_port(topology.inputs(), name) == nullptr &&
        find_port(topology.outputs(), name) == nullptr) {
      add_plain_output(topology, name, results.at(name));
    }
  }
}

}  // namespace clnn
