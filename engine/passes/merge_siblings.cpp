#include <algorithm>
#include <map>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"
#include "engine/passes/tensor_view.h"

namespace clnn {
namespace {

size_t channel_axis_of(const Node& layer) { return channel_axis(layer.op, layer.shape.size()); }

bool do_the_same(const Node& a, const Node& b) {
  if (a.op.index() != b.op.index() || *epilogue_of(a.op) != *epilogue_of(b.op)) return false;
  const auto* conv = std::get_if<op::Conv>(&a.op);
  return conv == nullptr ||
         (conv->y == std::get<op::Conv>(b.op).y && conv->x == std::get<op::Conv>(b.op).x);
}

// The siblings become slices of one layer. A slice cannot be written into a concat, so a sibling
// that ends one goes first, and the concat takes all the others after it and is sliced back.
class Merger {
 public:
  explicit Merger(const Topology& topology) : topology_(topology), readers_(topology.readers()) {
    for (NodeId id = 0; id < topology.size(); ++id) {
      std::vector<std::vector<NodeId>> families;
      for (const NodeId reader : readers_[id]) {
        if (reader >= 0 && can_merge(reader) && topology[reader].inputs[0] == id)
          join_a_family(families, reader);
      }
      for (const std::vector<NodeId>& family : families) {
        if (family.size() < 2) continue;
        for (const NodeId sibling : family) family_of_[sibling] = family;
        if (ends_concat(family[0])) widened_[readers_[family[0]][0]] = family[0];
      }
    }
  }

  Topology run() {
    return translate_nodes(topology_, [&](Topology& into, NodeId id, const auto& moved) {
      if (family_of_.contains(id)) return slice_of_family(into, id, moved).id();
      if (!widened_.contains(id)) return copy_node(into, topology_[id], moved);
      std::vector<Value> parts;
      for (const NodeId input : topology_[id].inputs) parts.emplace_back(into, moved[input]);
      parts.back() = {into, merged_.at(widened_.at(id))};
      return slice(concat(parts, 1), 1, 0, topology_[id].shape[1]).id();
    });
  }

 private:
  // Whether every reader takes a slice as it lies. What a dense layer gives, attention reshapes.
  bool is_read_in_place(NodeId id) const {
    return std::ranges::all_of(readers_[id], [&](NodeId reader) {
      if (reader < 0) return false;
      const Operator& op = topology_[reader].op;
      return epilogue_of(op) != nullptr || is<op::Pool>(op) ||
             (is<op::Dense>(topology_[id].op) && is<op::Reshape>(op));
    });
  }

  bool ends_concat(NodeId id) const {
    if (!is<op::Conv>(topology_[id].op) || readers_[id].size() != 1 || readers_[id][0] < 0)
      return false;
    const Node& reader = topology_[readers_[id][0]];
    const auto* joined = std::get_if<op::Concat>(&reader.op);
    return joined != nullptr && joined->axis == 1 && reader.inputs.back() == id &&
           reader.shape[1] % kChannelAlignment == 0 && is_read_in_place(readers_[id][0]);
  }

  bool can_merge(NodeId id) const {
    const Node& node = topology_[id];
    const auto* conv = std::get_if<op::Conv>(&node.op);
    return (conv != nullptr ? conv->groups == 1 : is<op::Dense>(node.op)) &&
           node.inputs.size() == kFirstEpilogueInput && !topology_.constant(node.inputs[0]) &&
           (is_read_in_place(id) || ends_concat(id)) &&
           node.shape[channel_axis_of(node)] % kChannelAlignment == 0;
  }

  void join_a_family(std::vector<std::vector<NodeId>>& families, NodeId id) const {
    for (std::vector<NodeId>& family : families) {
      if (!do_the_same(topology_[family[0]], topology_[id]) ||
          (ends_concat(id) && ends_concat(family[0])))
        continue;
      family.insert(ends_concat(id) ? family.begin() : family.end(), id);
      return;
    }
    families.push_back({id});
  }

  Value slice_of_family(Topology& into, NodeId id, const std::vector<NodeId>& moved) {
    const std::vector<NodeId>& family = family_of_.at(id);
    const Node& node = topology_[id];
    const size_t axis = channel_axis_of(node);
    if (!merged_.contains(family[0])) {
      std::vector<Value> inputs{{into, moved[node.inputs[0]]}};
      for (const size_t number : {1, 2}) {
        std::vector<Value> parts;
        for (const NodeId sibling : family) {
          const Node& constant = topology_[topology_[sibling].inputs[number]];
          parts.emplace_back(into, into.add(constant.op, {}));
        }
        inputs.push_back(concat(parts, 0));
      }
      merged_[family[0]] = add_node(node.op, inputs).id();
    }
    int64_t start = 0;
    for (auto sibling = family.begin(); *sibling != id; ++sibling)
      start += topology_[*sibling].shape[axis];
    return slice({into, merged_.at(family[0])}, axis, start, node.shape[axis]);
  }

  const Topology& topology_;
  std::vector<std::vector<NodeId>> readers_;
  std::map<NodeId, std::vector<NodeId>> family_of_;
  std::map<NodeId, NodeId> widened_;  // From a concat to the sibling that ends it.
  std::map<NodeId, NodeId> merged_;   // From a family's first to the new layer.
};

}  // namespace

Topology merge_siblings(const Topology& topology) {
  return drop_dead_nodes(Merger(topology).run());
}

}  // namespace clnn
