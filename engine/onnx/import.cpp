#include "engine/onnx/model.h"

#include <algorithm>
#include <unordered_map>

#include "engine/graph/shape_rules.h"
#include "engine/onnx/dynamic_quantization.h"
#include "engine/onnx/later_opsets.h"
#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

constexpr int64_t kOldestOpset = 7;

// What may be computed from constants: an allowance, as for masks and grids, and some passes over
// the weights, as for dequantising them. A fuzzer would spend all its time at the real limit.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr int64_t kFoldedValues = int64_t{1} << 16;
#else
constexpr int64_t kFoldedValues = int64_t{1} << 27;
#endif
constexpr int64_t kFoldedValuesForAWeight = 16;

int64_t count_weights(const OnnxModel& model, const InputBindings& bindings) {
  int64_t count = 0;
  for (const auto& [name, tensor] : model.initializers) count += tensor.values->size();
  for (const auto& [name, binding] : bindings) {
    if (const auto* values = std::get_if<HostTensor>(&binding)) count += values->size();
  }
  for (const OnnxNode& node : model.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* tensor = std::get_if<OnnxTensor>(&attribute)) count += tensor->values->size();
    }
  }
  return count;
}

Shape input_shape(const OnnxPort& port, const Shape* bound) {
  Shape shape = bound != nullptr ? *bound : port.shape;
  if (!shape.empty() && shape[0] == kDynamicExtent) shape[0] = 1;
  require(std::count(shape.begin(), shape.end(), kDynamicExtent) == 0,
          "input \"{}\" has a dynamic size, which must be given", port.name);
  return shape;
}

Value add_custom(const OnnxNode& node, const std::vector<Value>& inputs, const ShapeRule& rule) {
  require(!inputs.empty(), "a custom operator needs an input");
  std::vector<TensorType> types;
  types.reserve(inputs.size());
  for (const Value& input : inputs) types.push_back({input.shape(), input.numeric()});
  const TensorType type = rule ? rule(types, node) : types[0];
  op::Custom custom{node.type, type.shape, type.numeric};
  for (const auto& [name, value] : node.attributes) {
    if (const auto* real = std::get_if<float>(&value)) custom.attributes[name] = *real;
    if (const auto* whole = std::get_if<int64_t>(&value))
      custom.attributes[name] = static_cast<double>(*whole);
  }
  return add_node(std::move(custom), inputs);
}

Outputs lower(NodeContext& node) {
  std::optional<Outputs> moved = lower_on_grid(node);
  return moved ? *std::move(moved) : lowerings().at(node.node().type)(node);
}

class Importer {
 public:
  Importer(const OnnxModel& model, const CustomOperators& custom)
      : model_(model), custom_(custom), transposed_(transposed_weights(model)) {}

  Topology run(const InputBindings& bindings) {
    topology_.limit_folding(kFoldedValues +
                            kFoldedValuesForAWeight * count_weights(model_, bindings));
    for (const OnnxPort& port : model_.inputs) add_input(port, bindings);
    for (const OnnxNode& node : without_dynamic_quantization(model_)) {
      const auto named = [&](const Error& error) {
        return fmt::format("node \"{}\" ({}): {}", node.name, node.type, error.what());
      };
      try {
        add_node(node);
      } catch (const NeedsConstant& error) {
        throw NeedsConstant(named(error));
      } catch (const Error& error) {
        throw Error(named(error));
      }
    }
    for (const OnnxPort& port : model_.outputs) {
      topology_.name_next_nodes(port.name);
      const Value value = convert(find(port.name).plain(), numeric_of(port.type));
      topology_.add_output(port.name, value.id(), port.type);
    }
    for (const OnnxPort& port : model_.outputs) add_shape_output(port.name);
    return std::move(topology_);
  }

 private:
  void define(const std::string& name, const TypedValue& value) {
    values_.insert_or_assign(name, value);
    topology_.name_value(name, value.value.id());
  }

  void define(const std::string& name, NodeId id, DataType type) {
    define(name, {{topology_, id}, type});
  }

  void add_shape_output(const std::string& name) {
    const auto [value, type, length, grid] = find(name);
    if (!length) return;
    std::vector<Value> extents;
    for (const int64_t extent : value.shape()) {
      extents.push_back(extent == length->extent
                            ? length->used
                            : length->used.make_filled({1}, static_cast<double>(extent)));
    }
    topology_.add_output(shape_output_name(name), concat(extents, 0).id(), DataType::i64);
  }

  TypedValue find(const std::string& name) {
    if (!values_.contains(name)) {
      const auto weights = model_.initializers.find(name);
      require(weights != model_.initializers.end(), "no earlier node produces \"{}\"", name);
      define(name, topology_.add(op::Constant{weights->second.values}, {}), weights->second.type);
    }
    return values_.at(name);
  }

  void add_input(const OnnxPort& port, const InputBindings& bindings) {
    const auto found = bindings.find(port.name);
    const auto* binding = found == bindings.end() ? nullptr : &found->second;
    if (const auto* constant = std::get_if<HostTensor>(binding)) {
      return define(port.name, topology_.add_constant(*constant), port.type);
    }
    const Shape shape = input_shape(port, std::get_if<Shape>(binding));
    define(port.name, topology_.add_input(port.name, shape, port.type), port.type);
  }

  void add_node(const OnnxNode& node) {
    if (model_.opset > kNewestOpset && !custom_.contains(node.type)) refuse_later_additions(node);
    topology_.name_next_nodes(node.name);
    std::vector<std::optional<TypedValue>> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? std::nullopt : std::optional(find(name)));
    }
    NodeContext context(node, model_.opset, topology_, std::move(inputs), &transposed_);
    const std::vector<Value> outputs =
        custom_.contains(node.type)
            ? std::vector{add_custom(node, context.inputs(), custom_.at(node.type))}
            : lower(context).values;
    for (size_t number = 0; number < node.outputs.size(); ++number) {
      if (!context.wants_output(number)) continue;
      require(number < outputs.size(), "its output {} is not supported", number);
      define(node.outputs[number], context.typed_output(number, outputs[number]));
    }
  }

  const OnnxModel& model_;
  const CustomOperators& custom_;
  const TransposedWeights transposed_;
  Topology topology_;
  std::unordered_map<std::string, TypedValue> values_;
};

}  // namespace

Topology import_onnx(const OnnxModel& model, const InputBindings& bindings,
                     const CustomOperators& custom) {
  refuse_unsupported_operators(model, custom);
  require(model.opset >= kOldestOpset, "opset {} is not supported; export with opset {} or newer",
          model.opset, kOldestOpset);
  for (const auto& [name, binding] : bindings) {
    require(std::ranges::count(model.inputs, name, &OnnxPort::name) > 0,
            "\"{}\" cannot be bound: it is no input, or one that the file gives a value", name);
  }
  return Importer(model, custom).run(bindings);
}

std::map<std::string, std::vector<std::string>> unsupported_operators(
    const OnnxModel& model, const CustomOperators& custom) {
  std::map<std::string, std::vector<std::string>> unsupported;
  for (const OnnxNode& node : model.nodes) {
    if (!lowerings().contains(node.type) && !custom.contains(node.type)) {
      unsupported[node.type].push_back(node.name);
    }
  }
  return unsupported;
}

void refuse_unsupported_operators(const OnnxModel& model, const CustomOperators& custom) {
  std::string list;
  for (const auto& [type, nodes] : unsupported_operators(model, custom)) {
    list += fmt::format("{}{} (node \"{}\"{})", list.empty() ? "" : ", ", type, nodes[0],
                        nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "");
  }
  const auto names = [&](std::string_view part) { return list.find(part) != std::string::npos; };
  require(list.empty(), "these operators are not supported: {}; {}", list,
          names("com.microsoft.")
              ? "use the file from before ONNX Runtime's optimiser or quantiser saved it"
          : names("TRT") || names("NMS")
              ? "export the model for ONNX Runtime, or without its built-in suppression"
          : names("Loop") || names("If ") || names("NonZero") || names("Scan")
              ? "export the model with fixed sizes, and without its built-in post-processing"
              : "export the model without them, or give kernels for them through the library");
}

std::vector<std::string> supported_operators() {
  std::vector<std::string> names;
  for (const auto& entry : lowerings()) names.push_back(entry.first);
  return names;
}

}  // namespace clnn
