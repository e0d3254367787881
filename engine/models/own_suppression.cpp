#include "engine/models/own_suppression.h"

#include <algorithm>
#include <set>

#include "engine/models/evidence.h"
#include "engine/onnx/pruning.h"

namespace clnn {
namespace {

bool is_suppression(const OnnxNode& node) {
  return node.type == "NonMaxSuppression" || node.type.ends_with("NMS_TRT");
}

// The matrix that a plain export ends with. The suppression starts by turning and splitting it.
std::optional<std::string> ultralytics_candidates(const OnnxModel& model) {
  std::map<std::string, const OnnxNode*> makers;
  const auto maker = [&](const OnnxNode* node) -> const OnnxNode* {
    const auto found =
        node == nullptr || node->inputs.empty() ? makers.end() : makers.find(node->inputs[0]);
    return found == makers.end() ? nullptr : found->second;
  };
  std::optional<std::string> last;
  for (const OnnxNode& node : model.nodes) {
    if (node.type == "NonZero" || node.type == "TopK") break;
    if (node.type == "Transpose" && maker(&node) != nullptr && maker(&node)->type == "Concat")
      last = node.inputs[0];
    for (const std::string& output : node.outputs) makers[output] = &node;
  }
  return last;
}

// The matrix of all candidates, if the suppression and all that follows it come from that alone. A
// Concat makes it, after the last convolution.
std::optional<std::string> only_source(const OnnxModel& model) {
  std::set<std::string> variable;
  for (const OnnxPort& input : model.inputs) variable.insert(input.name);
  const auto varies = [&](const OnnxNode& node) {
    return node.type != "Shape" && std::ranges::any_of(node.inputs, [&](const auto& name) {
             return variable.contains(name);
           });
  };
  for (const OnnxNode& node : model.nodes) {
    if (varies(node)) variable.insert(node.outputs.begin(), node.outputs.end());
  }
  std::set<std::string> needed;
  for (const OnnxPort& output : model.outputs) needed.insert(output.name);
  bool is_before_suppression = false;
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    size_t made = 0;
    for (const std::string& output : node->outputs) made += needed.erase(output);
    if (made == 0) continue;
    if (node->type.ends_with("Conv")) break;
    if (is_before_suppression && needed.empty() && node->type == "Concat") return node->outputs[0];
    is_before_suppression |= is_suppression(*node);
    for (const std::string& input : node->inputs) {
      if (variable.contains(input)) needed.insert(input);
    }
  }
  return {};
}

}  // namespace

OnnxModel without_own_suppression(OnnxModel model) {
  const Evidence evidence{model};
  const auto suppression = std::ranges::find(model.nodes, "NonMaxSuppression", &OnnxNode::type);
  if (model.outputs.empty()) return model;
  if (evidence.was_exported_with_nms()) {
    const auto candidates = ultralytics_candidates(model);
    if (!candidates) return model;
    model.outputs[0] = {*candidates};
  } else if (suppression != model.nodes.end() && suppression->inputs.size() >= 2 &&
             evidence.is_from_paddle() &&
             std::ranges::count(model.nodes, "NonMaxSuppression", &OnnxNode::type) == 1) {
    model.outputs = {{suppression->inputs[0]}, {suppression->inputs[1]}};
    model.producer = "Paddle2ONNX";  // What told so may have been the outputs' names.
  } else if (const auto source = std::ranges::any_of(model.nodes, is_suppression)
                                     ? only_source(model)
                                     : std::nullopt) {
    model.outputs = {{*source}};
  } else {
    return model;
  }
  drop_unused_nodes(model);
  return model;
}

}  // namespace clnn
