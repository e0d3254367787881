#include "engine/onnx/pruning.h"

#include <algorithm>
#include <set>

namespace clnn {

void drop_unused_nodes(OnnxModel& model) {
  std::set<std::string> needed;
  for (const OnnxPort& output : model.outputs) needed.insert(output.name);
  std::vector<OnnxNode> kept;
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs,
                             [&](const auto& name) { return needed.contains(name); }))
      continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    kept.push_back(std::move(*node));
  }
  model.nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  std::erase_if(model.initializers, [&](const auto& each) { return !needed.contains(each.first); });
}

}  // namespace clnn
