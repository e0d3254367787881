#include "engine/passes/provenance.h"

#include <algorithm>
#include <set>

namespace clnn {

std::vector<std::string> primitive_names(const Topology& topology) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (!topology.constant(id) && seen.insert(topology[id].name).second)
      names.push_back(topology[id].name);
  }
  return names;
}

// A node does the work of the original nodes that lead to its value, back to the values that
// other nodes still compute.
std::map<std::string, std::vector<std::string>> fused_primitives(const Topology& original,
                                                                 const Topology& optimized) {
  std::set<NodeId> surviving;
  for (NodeId id = 0; id < optimized.size(); ++id) surviving.insert(optimized.origin(id));

  std::map<std::string, std::vector<std::string>> fused;
  for (NodeId id = 0; id < optimized.size(); ++id) {
    if (optimized.origin(id) < 0 || optimized.constant(id)) continue;
    std::set<NodeId> covered;
    for (std::vector<NodeId> open{optimized.origin(id)}; !open.empty();) {
      const NodeId next = open.back();
      open.pop_back();
      if (original.constant(next) || !covered.insert(next).second) continue;
      for (const NodeId input : original[next].inputs) {
        if (!surviving.contains(input)) open.push_back(input);
      }
    }
    std::vector<std::string>& names = fused[optimized[id].name];
    for (const NodeId each : covered) {
      const std::string& name = original[each].name;
      if (name != optimized[id].name && std::ranges::find(names, name) == names.end())
        names.push_back(name);
    }
  }
  return fused;
}

}  // namespace clnn
