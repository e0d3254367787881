#include "engine/onnx/node_order.h"

#include <queue>
#include <unordered_map>

#include "engine/base/error.h"

namespace clnn {

std::vector<OnnxNode> in_running_order(std::vector<OnnxNode> nodes) {
  std::unordered_map<std::string, size_t> makers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) {
      if (output.empty()) continue;  // It is left out.
      const auto [maker, is_new] = makers.emplace(output, i);
      require(is_new, "the nodes \"{}\" and \"{}\" both produce \"{}\"", nodes[maker->second].name,
              nodes[i].name, output);
    }
  }

  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<size_t> awaited(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& input : nodes[i].inputs) {
      const auto maker = makers.find(input);
      if (maker == makers.end()) continue;
      readers[maker->second].push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) ready.push(i);
  }

  std::vector<OnnxNode> ordered;
  ordered.reserve(nodes.size());
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    ordered.push_back(std::move(nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    require(awaited[i] == 0, "node \"{}\" depends on a cycle in the graph", nodes[i].name);
  }
  return ordered;
}

}  // namespace clnn
