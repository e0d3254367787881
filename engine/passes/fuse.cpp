#include <algorithm>
#include <cmath>
#include <map>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

// These keep a kernel's arguments under OpenCL's minimum of 1024 bytes, and its source short.
constexpr size_t kMaxOperands = 6;
constexpr size_t kMaxMembers = 32;

// Elementwise nodes of one shape whose results are needed only by each other, but for the last's.
struct Group {
  std::vector<NodeId> members;  // From the last node back.
  std::vector<NodeId> operands;
  NodeId layer = -1;  // The convolution or dense layer whose epilogue the group becomes.
};

class Fuser {
 public:
  Fuser(const Topology& topology, size_t max_buffers)
      : topology_(topology),
        max_buffers_(max_buffers),
        readers_(topology.readers()),
        root_of_(topology.size(), -1) {
    for (NodeId id = topology.size() - 1; id >= 0; --id) {
      if (is<op::Elementwise>(topology[id].op)) join_or_start_group(id);
    }
    for (auto& [root, group] : groups_) take_layer(root, group);
  }

  Topology run() const {
    return translate_nodes(topology_, [&](Topology& into, NodeId id, const auto& moved) {
      if (root_of_[id] < 0) return copy_node(into, topology_[id], moved);
      return root_of_[id] == id ? emit(into, groups_.at(id), moved) : -1;
    });
  }

 private:
  // These become numbers in the kernel's source.
  bool is_literal(NodeId id) const {
    const auto constant = topology_.constant(id);
    return constant && constant->shape().size() <= 1 && constant->size() == 1 &&
           std::abs(constant->at(0)) < 0x1p31;
  }

  bool is_read_only_by(NodeId id, NodeId root) const {
    return topology_[id].shape == topology_[root].shape &&
           std::all_of(readers_[id].begin(), readers_[id].end(),
                       [&](NodeId reader) { return reader >= 0 && root_of_[reader] == root; });
  }

  std::vector<NodeId> operands_with(const Group& group, NodeId member) const {
    std::vector<NodeId> operands = group.operands;
    std::erase(operands, member);
    for (const NodeId input : topology_[member].inputs) {
      const bool inlined =
          is_literal(input) && topology_[input].shape.size() <= widest_input(member);
      if (!inlined && std::find(operands.begin(), operands.end(), input) == operands.end()) {
        operands.push_back(input);
      }
    }
    return operands;
  }

  // The most axes among the inputs that are no constants: a literal must not be what adds one.
  size_t widest_input(NodeId id) const {
    size_t rank = 0;
    for (const NodeId input : topology_[id].inputs) {
      if (!topology_.constant(input)) rank = std::max(rank, topology_[input].shape.size());
    }
    return rank;
  }

  void join_or_start_group(NodeId id) {
    NodeId root = readers_[id].empty() || readers_[id][0] < 0 ? -1 : root_of_[readers_[id][0]];
    if (root < 0 || !is_read_only_by(id, root) || groups_[root].members.size() >= kMaxMembers ||
        operands_with(groups_[root], id).size() > std::min(kMaxOperands, max_buffers_ - 1)) {
      root = id;
    }
    Group& group = groups_[root];
    group.operands = operands_with(group, id);
    group.members.push_back(id);
    root_of_[id] = root;
  }

  bool suits_epilogue(const Group& group, const Node& layer) const {
    const size_t axis = channel_axis(layer.op, layer.shape.size());
    const Shape channels = with_extent(Shape(layer.shape.size(), 1), axis, layer.shape[axis]);
    const auto is_rows = [&](NodeId operand) {
      const Shape shape = broadcast(topology_[operand].shape, Shape(channels.size(), 1));
      return shape == layer.shape || shape == channels;
    };
    const auto is_real = [&](NodeId member) {
      return std::get<op::Elementwise>(topology_[member].op).expression.is_all_real();
    };
    return std::all_of(group.operands.begin(), group.operands.end(), is_rows) &&
           std::all_of(group.members.begin(), group.members.end(), is_real);
  }

  void take_layer(NodeId root, Group& group) {
    // The layer's input, its constants and the output take the place of one operand.
    if (group.operands.size() + 2 > max_buffers_) return;
    for (const NodeId operand : group.operands) {
      const Expression* epilogue = epilogue_of(topology_[operand].op);
      if (operand > group.layer && epilogue != nullptr && epilogue->is_identity() &&
          is_read_only_by(operand, root) && suits_epilogue(group, topology_[operand])) {
        group.layer = operand;
      }
    }
    if (group.layer < 0) return;
    root_of_[group.layer] = root;
    std::erase(group.operands, group.layer);
    group.operands.insert(group.operands.begin(), group.layer);
  }

  Expression expression_of(const Group& group) const {
    Expression expression;
    std::map<NodeId, int> results;
    for (const NodeId operand : group.operands) {
      const int result =
          expression.operand(static_cast<int>(results.size()), topology_[operand].numeric);
      results[operand] = result;
    }
    for (auto member = group.members.rbegin(); member != group.members.rend(); ++member) {
      const Node& node = topology_[*member];
      std::vector<int> arguments;
      for (const NodeId input : node.inputs) {
        arguments.push_back(
            results.contains(input)
                ? results[input]
                : expression.constant(topology_.constant(input)->at(0), topology_[input].numeric));
      }
      results[*member] =
          expression.inline_call(std::get<op::Elementwise>(node.op).expression, arguments);
    }
    return expression.reduced_to(results[group.members[0]]);
  }

  NodeId emit(Topology& into, const Group& group, const std::vector<NodeId>& moved) const {
    if (group.layer < 0) {
      return copy_node(
          into, {.op = op::Elementwise{expression_of(group)}, .inputs = group.operands}, moved);
    }
    Node layer = topology_[group.layer];
    set_epilogue(layer.op, expression_of(group));
    layer.inputs.insert(layer.inputs.end(), group.operands.begin() + 1, group.operands.end());
    into.name_next_nodes(layer.name);
    return copy_node(into, layer, moved);
  }

  const Topology& topology_;
  size_t max_buffers_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<NodeId> root_of_;
  std::map<NodeId, Group> groups_;
};

}  // namespace

Topology fuse(const Topology& topology, int max_buffers) {
  return drop_dead_nodes(Fuser(topology, max_buffers).run());
}

}  // namespace clnn
