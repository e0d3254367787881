#pragma once

#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

namespace clnn {

// Copies a topology node by node. `translate` adds what stands for a node to `into`, given what
// stands for each earlier one, and may return -1 for a node that nothing will ask for.
using Translate =
    std::function<NodeId(Topology& into, NodeId id, const std::vector<NodeId>& moved)>;
Topology translate_nodes(const Topology& from, const Translate& translate);
NodeId copy_node(Topology& into, const Node& node, const std::vector<NodeId>& moved);

// Keeps the inputs, and what the outputs depend on.
Topology drop_dead_nodes(const Topology& topology);

// What a rule may know about the readers of the values that it meets.
class Readers {
 public:
  bool only_one(Value value) const { return of(value).count == 1; }
  bool only_slices(Value value) const { return of(value).count > 0 && of(value).only_slices; }
  void add(NodeId id, size_t count, bool only_slices);

 private:
  struct Summary {
    size_t count = 0;
    bool only_slices = true;
  };
  Summary of(Value value) const;

  std::vector<Summary> summaries_;
};

// Whether the value is `opcode` applied to its inputs in order, as compute() builds it.
bool computes(Value value, Opcode opcode);

// A layer like this one, with another operator, and with `first` in place of its first inputs.
Value rebuilt_layer(Value layer, Operator op, const std::vector<Value>& first);

void set_epilogue(Operator& layer, const Expression& epilogue);

// Whether it is a convolution that mixes all channels of one pixel, and no other pixels.
bool is_pointwise(Value value);

// Whether it is a resample that keeps a constant picture as it is, and so a layer's bias.
bool interpolates(Value value);

Value without_reshapes(Value value);

// Gives an equal and cheaper value, or nothing.
using Rule = std::optional<Value> (*)(Value value, const Readers& readers);

// Offers every node to each rule in turn.
Topology rewrite(const Topology& topology, std::span<const Rule> rules);
// For one rule that has settings.
Topology rewrite(const Topology& topology, const std::function<std::remove_pointer_t<Rule>>& rule);

}  // namespace clnn
