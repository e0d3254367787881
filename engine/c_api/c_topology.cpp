// A C topology is an ONNX model in memory, so every operator that a file may use is one call.

#include "engine/c_api/c_objects.h"

using namespace clnn;
using namespace clnn::c;

namespace {

OnnxModel& model_of(clnn_topology* topology) { return CLNN_GIVEN(topology)->model; }

OnnxAttribute value_of(const clnn_attribute& attribute) {
  const auto copy = [&](const auto* items) {
    const auto values = list(items, attribute.count);
    return std::vector(values.begin(), values.end());
  };
  switch (attribute.kind) {
    case CLNN_ATTRIBUTE_INTEGER: return attribute.integer;
    case CLNN_ATTRIBUTE_REAL: return attribute.real;
    case CLNN_ATTRIBUTE_TEXT: return std::string(CLNN_GIVEN(attribute.text));
    case CLNN_ATTRIBUTE_INTEGERS: return copy(attribute.integers);
    case CLNN_ATTRIBUTE_REALS: return copy(attribute.reals);
  }
  refuse_enumerator(attribute.kind);
}

ShapeRule rule_of(clnn_shape_rule rule, void* data) {
  if (rule == nullptr) return nullptr;
  return [=](const std::vector<TensorType>& inputs, const OnnxNode& /*node*/) {
    std::vector<clnn_shape> shapes;
    shapes.reserve(inputs.size());
    for (const TensorType& input : inputs) shapes.push_back(to_c(input.shape));
    clnn_shape output = shapes.at(0);
    bool is_integer = inputs[0].numeric == Numeric::integer;
    require(rule(data, shapes.data(), shapes.size(), &output, &is_integer),
            "the application's shape rule refused its inputs");
    return TensorType{from_c(output), is_integer ? Numeric::integer : Numeric::real};
  };
}

}  // namespace

clnn_status clnn_topology_create(int opset, clnn_topology** topology) {
  return guarded(__func__, [&] {
    give_object(topology, [&] { return new clnn_topology({.opset = opset}); });
  });
}

clnn_status clnn_topology_read_onnx(const char* path, clnn_topology** topology) {
  return guarded(__func__, [&] {
    give_object(topology, [&] { return new clnn_topology(read_onnx_model(CLNN_GIVEN(path))); });
  });
}

clnn_status clnn_topology_add_input(clnn_topology* topology, const char* name, clnn_type type,
                                    const clnn_shape* shape) {
  return guarded(__func__, [&] {
    const OnnxPort port{CLNN_GIVEN(name), from_c(type), from_c(*CLNN_GIVEN(shape))};
    std::vector<OnnxPort>& inputs = model_of(topology).inputs;
    const auto found = std::ranges::find(inputs, port.name, &OnnxPort::name);
    (found != inputs.end() ? *found : inputs.emplace_back()) = port;
  });
}

clnn_status clnn_topology_add_constant(clnn_topology* topology, const char* name, clnn_type type,
                                       const clnn_shape* shape, const void* values) {
  return guarded(__func__, [&] {
    OnnxModel& model = model_of(topology);
    const Shape extents = from_c(*CLNN_GIVEN(shape));
    const auto bytes =
        list(static_cast<const std::byte*>(values), element_count(extents) * size_of(from_c(type)));
    model.initializers[CLNN_GIVEN(name)] = {
        std::make_shared<HostTensor>(HostTensor::from_bytes(extents, from_c(type), bytes)),
        from_c(type)};
    std::erase_if(model.inputs, [&](const OnnxPort& input) { return input.name == name; });
  });
}

clnn_status clnn_topology_add_primitive_sized(clnn_topology* topology,
                                              const clnn_primitive* primitive,
                                              size_t primitive_size) {
  return guarded(__func__, [&] {
    std::vector<OnnxNode>& nodes = model_of(topology).nodes;
    const clnn_primitive given = read_struct(CLNN_GIVEN(primitive), primitive_size);
    OnnxNode node{CLNN_GIVEN(given.name)};
    require(std::ranges::find(nodes, node.name, &OnnxNode::name) == nodes.end(),
            "there is already a primitive named \"{}\"", node.name);
    node.type = CLNN_GIVEN(given.type);
    node.inputs = strings(given.inputs);
    node.outputs = {node.name};
    for (size_t i = 1; i <= given.extra_results; ++i)
      node.outputs.push_back(fmt::format("{}:{}", node.name, i));
    for (const clnn_attribute& attribute : list(given.attributes, given.attribute_count)) {
      node.attributes[CLNN_GIVEN(attribute.name)] = value_of(attribute);
    }
    nodes.push_back(std::move(node));
  });
}

clnn_status clnn_topology_add_output(clnn_topology* topology, const char* name, clnn_type type) {
  return guarded(__func__,
                 [&] { model_of(topology).outputs.push_back({CLNN_GIVEN(name), from_c(type)}); });
}

clnn_status clnn_topology_declare_operator(clnn_topology* topology, const char* type,
                                           clnn_shape_rule rule, void* data) {
  return guarded(__func__,
                 [&] { CLNN_GIVEN(topology)->operators[CLNN_GIVEN(type)] = rule_of(rule, data); });
}

clnn_status clnn_topology_get_shape(clnn_topology* topology, const char* name, clnn_shape* shape) {
  return guarded(__func__, [&] {
    const Topology imported = CLNN_GIVEN(topology)->import();
    const std::optional<NodeId> value = imported.find_value(CLNN_GIVEN(name));
    if (!value) fail("there is no tensor named \"{}\"", name);
    *CLNN_GIVEN(shape) = to_c(imported[*value].shape);
  });
}
