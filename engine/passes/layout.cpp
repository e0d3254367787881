#include "engine/passes/layout.h"

#include <algorithm>

#include "engine/passes/value_needs.h"

namespace clnn {
namespace {

std::vector<size_t> inverse(const std::vector<size_t>& order) {
  std::vector<size_t> result(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) result[order[axis]] = axis;
  return result;
}

TensorView part_of(const TensorView& whole, const Shape& corner, const Shape& shape) {
  return sliced(whole, {corner, Shape(shape.size(), 1), shape});
}

// Constants are never stored in half precision: as operands they are small, and may be large.
TensorView constant_view(std::shared_ptr<const HostTensor> tensor, TensorView packing) {
  packing.type = tensor->numeric() == Numeric::real ? DataType::f32 : DataType::i32;
  packing.quantization.reset();
  packing.sample_stride = 0;
  packing.constant = std::move(tensor);
  return packing;
}

class Planner {
 public:
  Planner(const Topology& topology, const std::vector<ElementType>& types,
          const LayoutOptions& options)
      : topology_(topology),
        types_(types),
        options_(options),
        needs_(find_needs(topology, options)),
        readers_(topology.readers()),
        destinations_(topology.size()),
        views_(topology.size()) {}

  Layout run() {
    for (const Port& port : topology_.outputs()) {
      layout_.outputs.push_back(allocate(port_view(port), true));
      offer(port.node, layout_.outputs.back());
    }
    for (NodeId id = topology_.size() - 1; id >= 0; --id) pass_destination_back(id);
    for (NodeId id = 0; id < topology_.size(); ++id) views_[id] = place(id);
    for (size_t i = 0; i < layout_.outputs.size(); ++i) {
      const Port& port = topology_.outputs()[i];
      copy(port.name, views_[port.node], layout_.outputs[i]);
    }
    return std::move(layout_);
  }

 private:
  TensorView allocate(TensorView view, bool is_port = false) {
    view.storage = static_cast<int>(layout_.storages.size());
    layout_.storages.push_back({view.type, view.sample_stride, is_port});
    return view;
  }

  TensorView typed(NodeId id, TensorView view) const {
    view.type = types_[id].stored;
    view.quantization = types_[id].quantization;
    return view;
  }

  bool has_type(NodeId id, const TensorView& view) const {
    return ElementType{view.type, view.quantization} == types_[id];
  }

  int64_t alignment_of(NodeId id, int64_t asked) const {
    return types_[id].quantization && asked == kChannelAlignment ? options_.byte_alignment : asked;
  }

  // Few devices have doubles, and nothing here computes in them.
  TensorView port_view(const Port& port) const {
    return row_major_view(topology_[port.node].shape,
                          port.type == DataType::f64 ? DataType::f32 : port.type);
  }

  bool can_write(NodeId id, const TensorView& view) const {
    const Operator& op = topology_[id].op;
    return !writes_rows(op) || row_stride(view, channel_axis(op, view.shape.size()));
  }

  // Where the node writes: into what a later node offered, else into storage of its own.
  const TensorView& destination(NodeId id) {
    std::optional<TensorView>& view = destinations_[id];
    if (!view) {
      const auto in_order = [&](Order order) {
        return typed(
            id, dense_view(topology_[id].shape, {}, order.axis, alignment_of(id, order.alignment)));
      };
      const TensorView wanted = in_order(needs_[id].order());
      view = allocate(can_write(id, wanted) ? wanted : in_order(needs_[id].producer));
    }
    return *view;
  }

  void offer(NodeId id, const TensorView& view) {
    const Node& node = topology_[id];
    const std::optional<Order>& wanted = needs_[id].readers;
    if (destinations_[id] || is<op::Input, op::Constant, op::Slice, op::Expand>(node.op)) return;
    if (wanted && (!has_type(id, view) ||
                   !is_aligned(view, wanted->axis, alignment_of(id, wanted->alignment)) ||
                   !row_stride(view, wanted->axis))) {
      return;
    }
    if (can_write(id, view)) destinations_[id] = view;
  }

  // Where each input of a Concat or Pad lies in its output.
  std::vector<TensorView> slots(NodeId id) {
    const Node& node = topology_[id];
    const auto* pad = std::get_if<op::Pad>(&node.op);
    Shape corner = pad != nullptr ? pad->before : Shape(node.shape.size(), 0);
    std::vector<TensorView> result;
    for (const NodeId input : node.inputs) {
      const Shape& shape = topology_[input].shape;
      result.push_back(part_of(destination(id), corner, shape));
      if (const auto* concat = std::get_if<op::Concat>(&node.op)) {
        corner[concat->axis] += shape[concat->axis];
      }
    }
    return result;
  }

  // An input that is only padded with zeros can lie in the padded tensor, and no kernel is needed.
  bool pads_input_in_place(NodeId id) const {
    const Node& node = topology_[id];
    const auto* pad = std::get_if<op::Pad>(&node.op);
    return pad != nullptr && pad->value == 0 && options_.reorder_inputs && !destinations_[id] &&
           is<op::Input>(topology_[node.inputs[0]].op) && readers_[node.inputs[0]].size() == 1;
  }

  void pass_destination_back(NodeId id) {
    const Node& node = topology_[id];
    const std::optional<TensorView>& offered = destinations_[id];
    if (pads_input_in_place(id)) {
      destinations_[node.inputs[0]] = slots(id)[0];
      layout_.storages[destination(id).storage].is_port = true;
    } else if (is<op::Concat, op::Pad>(node.op)) {
      const std::vector<TensorView> parts = slots(id);
      for (size_t i = 0; i < parts.size(); ++i) offer(node.inputs[i], parts[i]);
    } else if (offered && is<op::Transpose>(node.op)) {
      offer(node.inputs[0], transposed(*offered, inverse(std::get<op::Transpose>(node.op).order)));
    } else if (offered && is<op::Reshape>(node.op)) {
      if (const auto view = reshaped(*offered, topology_[node.inputs[0]].shape)) {
        offer(node.inputs[0], *view);
      }
    }
  }

  void copy(const std::string& name, const TensorView& from, const TensorView& to) {
    if (same_elements(from, to) || element_count(to.shape) == 0) return;
    layout_.steps.push_back(
        {name, op::Elementwise{Expression::identity(numeric_of(from))}, {from}, to});
  }

  TensorView place_input(NodeId id) {
    const Port& port = topology_.inputs()[layout_.inputs.size()];
    layout_.inputs.push_back(options_.reorder_inputs ? destination(id) : allocate(port_view(port)));
    layout_.storages[layout_.inputs.back().storage].is_port = true;
    return layout_.inputs.back();
  }

  TensorView place_reshape(NodeId id) {
    const Node& node = topology_[id];
    const TensorView& from = views_[node.inputs[0]];
    if (const auto view = reshaped(from, node.shape)) return *view;
    if (const auto target = reshaped(destination(id), from.shape)) {
      copy(node.name, from, *target);
      return destination(id);
    }
    const TensorView dense = allocate(typed(id, row_major_view(node.shape, {})));
    copy(node.name, from, reshaped(dense, from.shape).value_or(dense));
    return dense;
  }

  void fill_padding(NodeId id, const op::Pad& pad) {
    const Node& node = topology_[id];
    auto value = std::make_shared<HostTensor>(Shape{}, node.numeric);
    value->set(0, pad.value);
    const TensorView fill = constant_view(value, {});
    const Shape origin(node.shape.size(), 0);
    for (size_t axis = 0; axis < origin.size(); ++axis) {
      const Shape end = with_extent(origin, axis, node.shape[axis] - pad.after[axis]);
      copy(node.name, fill,
           part_of(destination(id), origin, with_extent(node.shape, axis, pad.before[axis])));
      copy(node.name, fill,
           part_of(destination(id), end, with_extent(node.shape, axis, pad.after[axis])));
    }
  }

  TensorView place_parts(NodeId id) {
    const Node& node = topology_[id];
    const std::vector<TensorView> parts = slots(id);
    for (size_t i = 0; i < parts.size(); ++i) copy(node.name, views_[node.inputs[i]], parts[i]);
    const bool in_input = is<op::Input>(topology_[node.inputs[0]].op) &&
                          destinations_[node.inputs[0]] &&
                          views_[node.inputs[0]].storage == destination(id).storage;
    if (const auto* pad = std::get_if<op::Pad>(&node.op); pad != nullptr && !in_input) {
      fill_padding(id, *pad);
    }
    return destination(id);
  }

  // The input as the node's kernels require it; a copy if it does not lie that way.
  TensorView readable_input(const Node& node, size_t number) {
    const NodeId id = node.inputs[number];
    const auto order = required_order(topology_, node, number, options_);
    if (!order) return views_[id];
    const TensorView view =
        expanded(views_[id], broadcast(views_[id].shape, Shape(node.shape.size(), 1)));
    const TensorView fitting =
        typed(id, dense_view(view.shape, {}, order->axis, alignment_of(id, kChannelAlignment)));
    if (view.constant && number > 0) return constant_view(view.constant, fitting);
    if (!view.constant && has_type(id, view) &&
        is_aligned(view, order->axis, alignment_of(id, order->alignment)) &&
        (!writes_rows(node.op) || row_stride(view, order->axis))) {
      return view;
    }
    const TensorView copied = allocate(fitting);
    copy(topology_[id].name, views_[id], copied);
    if (copied.shape == views_[id].shape) views_[id] = copied;  // Later readers want it too.
    return copied;
  }

  TensorView place(NodeId id) {
    const Node& node = topology_[id];
    if (const auto tensor = topology_.constant(id)) {
      return constant_view(tensor, row_major_view(node.shape, DataType::f32));
    }
    if (is<op::Input>(node.op)) return place_input(id);
    if (is<op::Reshape>(node.op)) return place_reshape(id);
    if (is<op::Concat, op::Pad>(node.op)) return place_parts(id);
    const TensorView& first = views_[node.inputs[0]];
    if (is<op::Expand>(node.op)) return expanded(first, node.shape);
    if (const auto* slice = std::get_if<op::Slice>(&node.op)) return sliced(first, *slice);
    if (const auto* order = std::get_if<op::Transpose>(&node.op))
      return transposed(first, order->order);

    Step step{node.name, node.op};
    for (size_t i = 0; i < node.inputs.size(); ++i) step.inputs.push_back(readable_input(node, i));
    step.output = destination(id);
    layout_.steps.push_back(std::move(step));
    return destination(id);
  }

  const Topology& topology_;
  const std::vector<ElementType>& types_;
  const LayoutOptions& options_;
  std::vector<ValueNeeds> needs_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<std::optional<TensorView>> destinations_;
  std::vector<TensorView> views_;
  Layout layout_;
};

}  // namespace

Layout lay_out(const Topology& topology, const std::vector<ElementType>& types,
               const LayoutOptions& options) {
  return Planner(topology, types, options).run();
}

}  // namespace clnn
