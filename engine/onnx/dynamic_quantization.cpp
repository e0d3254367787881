#include "engine/onnx/dynamic_quantization.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace clnn {
namespace {

// ONNX Runtime's quantiser writes Cast(product(levels, weights)) x (scale x weights' scale), with
// the levels, their zero point and their scale from one DynamicQuantizeLinear.
class Rewriter {
 public:
  explicit Rewriter(const OnnxModel& model) : model_(model) {
    for (const OnnxNode& node : model.nodes) {
      for (const std::string& name : node.outputs) producers_[name] = &node;
    }
  }

  // From the last node back, so that what only replaced nodes read is left out.
  std::vector<OnnxNode> run() {
    std::set<std::string> needed;
    for (const OnnxPort& port : model_.outputs) needed.insert(port.name);
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    std::vector<OnnxNode> nodes;
    for (auto node = model_.nodes.rbegin(); node != model_.nodes.rend(); ++node) {
      if (bypassed_.contains(&*node) && std::ranges::none_of(node->outputs, is_needed)) continue;
      for (OnnxNode& each : replacement(*node)) {
        needed.insert(each.inputs.begin(), each.inputs.end());
        nodes.push_back(std::move(each));
      }
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

 private:
  // Null unless a node of that type gives that input of the reader.
  const OnnxNode* source(const OnnxNode* reader, size_t input, std::string_view type) const {
    if (reader == nullptr || input >= reader->inputs.size()) return nullptr;
    const auto found = producers_.find(reader->inputs[input]);
    return found != producers_.end() && found->second->type == type ? found->second : nullptr;
  }

  // Null unless the file stores it.
  const HostTensor* stored(const std::string& name) const {
    const auto found = model_.initializers.find(name);
    return found != model_.initializers.end() ? found->second.values.get() : nullptr;
  }

  // Last first.
  std::vector<OnnxNode> replacement(const OnnxNode& node) {
    const OnnxNode* cast = node.type == "Mul" ? source(&node, 0, "Cast") : nullptr;
    const OnnxNode* conv = source(cast, 0, "ConvInteger");
    const OnnxNode* product = conv != nullptr ? conv : source(cast, 0, "MatMulInteger");
    const OnnxNode* quantizer = source(product, 0, "DynamicQuantizeLinear");
    const OnnxNode* scales = source(&node, 1, "Mul");
    if (quantizer == nullptr || scales == nullptr || product->inputs.size() != 4 ||
        scales->inputs.size() != 2 || quantizer->inputs.size() != 1 || node.outputs.size() != 1 ||
        quantizer->outputs !=
            std::vector{product->inputs[0], scales->inputs[0], product->inputs[2]})
      return {node};
    const HostTensor* weight_scales = stored(scales->inputs[1]);
    if (stored(product->inputs[1]) == nullptr || weight_scales == nullptr ||
        (weight_scales->size() > 1 && (conv != nullptr || weight_scales->shape().size() > 1)))
      return {node};

    bypassed_.insert({cast, product, quantizer, scales});
    const std::string weights = node.outputs[0] + ":weights";
    return {{product->name,
             conv != nullptr ? "Conv" : "MatMul",
             {quantizer->inputs[0], weights},
             node.outputs,
             product->attributes},
            {product->name,
             "DequantizeLinear",
             {product->inputs[1], scales->inputs[1], product->inputs[3]},
             {weights},
             {{"axis", int64_t{conv != nullptr ? 0 : -1}}}}};
  }

  const OnnxModel& model_;
  std::unordered_map<std::string, const OnnxNode*> producers_;
  std::set<const OnnxNode*> bypassed_;
};

}  // namespace

std::vector<OnnxNode> without_dynamic_quantization(const OnnxModel& model) {
  return Rewriter(model).run();
}

}  // namespace clnn
