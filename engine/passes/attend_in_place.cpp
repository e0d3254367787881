// Dense layers treat each row by itself, so of a windowed attention block only the attention needs
// to know which rows form a window.

#include <algorithm>
#include <map>
#include <numeric>

#include "engine/graph/reference.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"
#include "engine/passes/view_chain.h"

namespace clnn {
namespace {

// A value that consists of whole rows of another.
struct RowOrder {
  NodeId source = 0;
  HostTensor rows;  // Their numbers, in the value's shape with a last extent of 1.
};

Shape shape_of_rows(const Shape& shape) { return with_extent(shape, shape.size() - 1, 1); }

RowOrder own_order(const Topology& topology, NodeId id) {
  const Shape shape = shape_of_rows(topology[id].shape);
  Shape numbers(element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 0);
  return {id, HostTensor::of_integers(shape, std::move(numbers))};
}

// The same operator on the rows' numbers, if the node only moves whole rows.
std::optional<Operator> on_row_numbers(const Topology& topology, const Node& node) {
  if (!is<op::Reshape, op::Transpose, op::Slice, op::Concat>(node.op)) return {};
  const Shape& before = topology[node.inputs[0]].shape;
  if (node.shape.empty() || before.empty() || node.shape.back() != before.back()) return {};
  const size_t last = node.shape.size() - 1;
  Operator op = node.op;
  if (auto* reshape = std::get_if<op::Reshape>(&op)) reshape->shape[last] = 1;
  if (auto* slice = std::get_if<op::Slice>(&op)) {
    if (slice->steps[last] != 1) return {};
    slice->shape[last] = 1;
  }
  const auto* transpose = std::get_if<op::Transpose>(&op);
  const auto* concat = std::get_if<op::Concat>(&op);
  if (transpose != nullptr && transpose->order[last] != last) return {};
  if (concat != nullptr && concat->axis == last) return {};
  return op;
}

std::map<NodeId, RowOrder> find_row_orders(const Topology& topology) {
  std::map<NodeId, RowOrder> orders;
  for (NodeId id = 0; id < topology.size(); ++id) {
    const Node& node = topology[id];
    const std::optional<Operator> op = on_row_numbers(topology, node);
    if (!op) continue;
    std::vector<RowOrder> parts;
    for (const NodeId input : node.inputs)
      parts.push_back(orders.contains(input) ? orders.at(input) : own_order(topology, input));
    const NodeId source = parts[0].source;
    std::vector<const HostTensor*> rows;
    for (const RowOrder& part : parts) {
      if (part.source == source) rows.push_back(&part.rows);
    }
    if (rows.size() < parts.size() ||
        element_count(node.shape) > element_count(topology[source].shape))
      continue;
    orders.emplace(
        id, RowOrder{source, evaluate(*op, rows, {shape_of_rows(node.shape), Numeric::integer})});
  }
  return orders;
}

bool attends_in_windows(const Topology& topology, NodeId id) {
  const Node& node = topology[id];
  return is<op::Attention>(node.op) && node.shape.size() == 4 && node.shape[0] > 1 &&
         topology[node.inputs[0]].shape == topology[node.inputs[1]].shape;
}

bool is_plain_dense(const Node& node) {
  return is<op::Dense>(node.op) && node.inputs.size() == kFirstEpilogueInput;
}

class WindowRewriter {
 public:
  explicit WindowRewriter(const Topology& topology)
      : topology_(topology), orders_(find_row_orders(topology)) {}

  Topology run() {
    return translate_nodes(topology_, [&](Topology& into, NodeId id, const auto& moved) {
      const auto order = orders_.find(id);
      const auto attention = order != orders_.end() ? undone_by(order->second) : std::nullopt;
      if (!attention) return copy_node(into, topology_[id], moved);
      const NodeId partition = topology_[projection_of(*attention, 0).origin].inputs[0];
      const RowOrder& windows = orders_.at(partition);
      rebuilt_.try_emplace(partition,
                           reshape({into, moved[windows.source]}, topology_[partition].shape).id());
      const NodeId result = rebuild(into, order->second.source, windows.rows.integers(), moved);
      into.name_next_nodes(topology_[id].name);
      return reshape({into, result}, topology_[id].shape).id();
    });
  }

 private:
  ViewChain projection_of(NodeId attention, size_t input) const {
    return chain_to(topology_, topology_[attention].inputs[input]);
  }

  std::optional<TensorView> view_of(const ViewChain& chain) const {
    return view_through(topology_, chain,
                        row_major_view(topology_[chain.origin].shape, DataType::f32));
  }

  // Whether token n of window w is a part of row w N + n of a dense layer on `partition`.
  bool projects_rows(const ViewChain& chain, NodeId partition) const {
    const Node& dense = topology_[chain.origin];
    const auto view = view_of(chain);
    if (!is_plain_dense(dense) || dense.inputs[0] != partition || !view) return false;
    const int64_t row = dense.shape.back();
    const Shape& shape = view->shape;
    const Shape strides = broadcast_strides(shape, view->strides, shape);
    return shape[0] * shape[1] * row == element_count(dense.shape) &&
           strides[0] == shape[1] * row && strides[1] == row &&
           std::min(strides[2], strides[3]) >= 0 &&
           view->offset + dot({0, 0, shape[2] - 1, shape[3] - 1}, strides) < row;
  }

  // Whether the chain only joins the heads of its origin.
  bool joins_heads(const ViewChain& chain) const {
    const Shape& heads = topology_[chain.origin].shape;
    const auto view = view_of(chain);
    if (!view || view->shape.back() != heads[2] * heads[3]) return false;
    const auto flat = reshaped(*view, {element_count(view->shape)});
    return flat && flat->shape[0] == element_count(heads) && flat->strides[0] == 1;
  }

  // The attention whose projected output `order` puts back as the tokens were before the partition.
  std::optional<NodeId> undone_by(const RowOrder& order) const {
    const Node& output = topology_[order.source];
    if (!is_plain_dense(output)) return {};
    const ViewChain heads = chain_to(topology_, output.inputs[0]);
    if (!attends_in_windows(topology_, heads.origin) || !joins_heads(heads)) return {};
    const Node& queries = topology_[projection_of(heads.origin, 0).origin];
    if (!is_plain_dense(queries) || !orders_.contains(queries.inputs[0])) return {};
    for (size_t input = 0; input < op::Attention::kBiasInput; ++input) {
      if (!projects_rows(projection_of(heads.origin, input), queries.inputs[0])) return {};
    }
    const RowOrder& windows = orders_.at(queries.inputs[0]);
    const Shape& there = windows.rows.integers();
    const Shape& back = order.rows.integers();
    if (back.size() != there.size() || std::ranges::is_sorted(there) ||
        element_count(shape_of_rows(topology_[windows.source].shape)) != std::ssize(there))
      return {};
    for (int64_t row = 0; row < std::ssize(back); ++row) {
      if (there[back[row]] != row) return {};
    }
    return heads.origin;
  }

  // Copies the nodes between the partition and `id`, for rows that were never moved.
  NodeId rebuild(Topology& into, NodeId id, const Shape& token_rows,
                 const std::vector<NodeId>& moved) {
    if (rebuilt_.contains(id)) return rebuilt_.at(id);
    Node node = topology_[id];
    auto* attention = std::get_if<op::Attention>(&node.op);
    if (attention != nullptr) attention->token_rows = token_rows;
    const size_t token_inputs = attention != nullptr ? op::Attention::kBiasInput : 1;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      NodeId& input = node.inputs[i];
      input = i < token_inputs ? rebuild(into, input, token_rows, moved) : moved[input];
    }
    into.name_next_nodes(node.name);
    return rebuilt_[id] = into.add(node.op, node.inputs);
  }

  const Topology& topology_;
  std::map<NodeId, RowOrder> orders_;
  std::map<NodeId, NodeId> rebuilt_;
};

}  // namespace

Topology attend_in_place(const Topology& topology) {
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (attends_in_windows(topology, id)) return drop_dead_nodes(WindowRewriter(topology).run());
  }
  return topology;
}

}  // namespace clnn
