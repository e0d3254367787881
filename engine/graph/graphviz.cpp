#include "engine/graph/graphviz.h"

#include <fmt/core.h>

namespace clnn {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result;
}

std::string operation_of(const Operator& op) {
  if (const auto* each = std::get_if<op::Elementwise>(&op)) return each->expression.summary();
  const Expression* epilogue = epilogue_of(op);
  if (epilogue == nullptr || epilogue->is_identity()) return std::string(operation_name(op));
  return fmt::format("{} {}", name_of(op), epilogue->summary());
}

}  // namespace

std::string to_graphviz(const Topology& topology) {
  std::string text = "digraph {\n  node [shape=box];\n";
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (topology.constant(id)) continue;
    const Node& node = topology[id];
    text += fmt::format("  n{} [label=\"{}\\n{}\\n{}\"];\n", id, escaped(node.name),
                        escaped(operation_of(node.op)), to_string(node.shape));
    for (const NodeId input : node.inputs) {
      if (!topology.constant(input)) text += fmt::format("  n{} -> n{};\n", input, id);
    }
  }
  int number = 0;
  for (const Port& output : topology.outputs()) {
    text += fmt::format("  out{0} [label=\"{1}\", shape=ellipse];\n  n{2} -> out{0};\n", number++,
                        escaped(output.name), output.node);
  }
  return text + "}\n";
}

}  // namespace clnn
