#include "engine/passes/byte_storage.h"

#include <algorithm>
#include <numeric>

#include "engine/graph/quantization.h"
#include "engine/passes/tensor_view.h"

namespace clnn {
namespace {

// It keeps the sums within 32 bits, and a CPU's tile within its buffer.
constexpr int64_t kMaxDepth = 16384;
// A part of a concat that others read too keeps its own grid, if the concat's is that much coarser.
constexpr float kMostCoarsening = 3;

bool is_view(const Operator& op) {
  return is<op::Reshape, op::Transpose, op::Slice, op::Expand, op::Concat>(op);
}

// Whether the output lies within the range of input 0.
bool keeps_range(const Operator& op) { return is<op::Pool, op::Resample, op::Gather>(op); }

bool can_write_bytes(const Operator& op) {
  return is_view(op) || keeps_range(op) || epilogue_of(op) != nullptr ||
         is<op::Elementwise, op::Reduce, op::LayerNorm, op::Excite>(op);
}

bool can_multiply_integers(const Topology& topology, const Node& node) {
  const auto* conv = std::get_if<op::Conv>(&node.op);
  const auto* dense = std::get_if<op::Dense>(&node.op);
  if (conv != nullptr ? conv->groups > 1 : dense == nullptr || dense->norm_epsilon) return false;
  const HostTensor& weights = *topology.constant(node.inputs[1]);
  return weights.size() / weights.shape()[0] <= kMaxDepth && as_integers(weights);
}

// Whether a slice or a concat that costs nothing in FP16 would need a copy.
bool splits_chunks(const Topology& topology, const Node& node, int64_t alignment) {
  const auto splits = [&](int64_t at) {
    return at % kChannelAlignment == 0 && at % alignment != 0;
  };
  if (const auto* slice = std::get_if<op::Slice>(&node.op))
    return std::ranges::any_of(slice->starts, splits);
  const auto* concat = std::get_if<op::Concat>(&node.op);
  return concat != nullptr &&
         std::any_of(node.inputs.begin(), node.inputs.end() - 1,
                     [&](NodeId id) { return splits(topology[id].shape[concat->axis]); });
}

// Values that are views of each other, and so share a type.
struct Group {
  std::optional<Quantization> grid;
  bool possible = true;
  bool wanted = false;
};

class ByteStorage {
 public:
  ByteStorage(const Topology& topology, const Grids& grids)
      : topology_(topology),
        readers_(topology.readers()),
        grids_(topology.size()),
        parents_(topology.size()) {
    for (NodeId id = 0; id < topology.size(); ++id) {
      if (const auto found = grids.find(topology.origin(id)); found != grids.end())
        grids_[id] = found->second;
    }
    spread_grids();
    join_views();
  }

  void apply(int64_t alignment, std::vector<ElementType>& types) {
    std::vector<Group> groups(topology_.size());
    for (NodeId id = 0; id < topology_.size(); ++id) {
      const Node& node = topology_[id];
      Group& group = groups[root_of(id)];
      if (const auto& grid = grids_[id]) group.grid = covering(group.grid.value_or(*grid), *grid);
      group.possible &= grids_[id] && node.numeric == Numeric::real && can_write_bytes(node.op) &&
                        !splits_chunks(topology_, node, alignment);
      const bool integer = can_multiply_integers(topology_, node);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        Group& read = groups[root_of(node.inputs[i])];
        const bool is_operand = epilogue_of(node.op) != nullptr && i >= kFirstEpilogueInput;
        read.wanted |= integer;
        read.possible &= integer || is_operand || is_view(node.op) || keeps_range(node.op) ||
                         is<op::Elementwise, op::Reduce>(node.op);
      }
    }
    for (const Port& port : topology_.outputs()) groups[root_of(port.node)].possible = false;
    for (NodeId id = topology_.size() - 1; id >= 0; --id) {
      const Group& group = groups[root_of(id)];
      if (group.possible && group.wanted && keeps_range(topology_[id].op))
        groups[root_of(topology_[id].inputs[0])].wanted = true;
    }
    for (NodeId id = 0; id < topology_.size(); ++id) {
      const Group& group = groups[root_of(id)];
      if (group.possible && group.wanted) types[id] = {DataType::u8, group.grid};
    }
  }

 private:
  // Nothing if one of them has no grid.
  std::optional<Quantization> covering_all(std::span<const NodeId> ids) const {
    std::optional<Quantization> all;
    for (const NodeId id : ids) {
      const std::optional<Quantization>& grid = grids_[id];
      if (!grid) return {};
      all = covering(all.value_or(*grid), *grid);
    }
    return all;
  }

  // The passes make nodes that no grid was stated for.
  void spread_grids() {
    const auto is_a_view = [&](NodeId id) { return id >= 0 && is_view(topology_[id].op); };
    const auto spread_forward = [&] {
      for (NodeId id = 0; id < topology_.size(); ++id) {
        const Node& node = topology_[id];
        if (!grids_[id] && (is_view(node.op) || keeps_range(node.op)))
          grids_[id] =
              covering_all(std::span(node.inputs).first(is_view(node.op) ? node.inputs.size() : 1));
      }
    };
    spread_forward();
    for (NodeId id = topology_.size() - 1; id >= 0; --id) {
      if (!grids_[id] && std::ranges::all_of(readers_[id], is_a_view))
        grids_[id] = covering_all(readers_[id]);
    }
    spread_forward();
  }

  void join_views() {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (NodeId id = 0; id < topology_.size(); ++id) {
      if (!is_view(topology_[id].op)) continue;
      for (const NodeId input : topology_[id].inputs) {
        const auto& [whole, part] = std::tie(grids_[id], grids_[input]);
        const bool coarsens = is<op::Concat>(topology_[id].op) && readers_[input].size() > 1 &&
                              whole && part && whole->scale > kMostCoarsening * part->scale;
        if (!coarsens) parents_[root_of(input)] = root_of(id);
      }
    }
  }

  NodeId root_of(NodeId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  const Topology& topology_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<std::optional<Quantization>> grids_;
  std::vector<NodeId> parents_;
};

}  // namespace

Grids calibrated_grids(const Topology& original) {
  Grids grids;
  const auto readers = original.readers();
  for (NodeId id = 0; id < original.size(); ++id) {
    const auto grid = as_rounding(original[id].op);
    if (!grid) continue;
    grids[id] = *grid;
    const NodeId input = original[id].inputs[0];
    const bool only_rounded = std::ranges::all_of(readers[input], [&](NodeId reader) {
      return reader >= 0 && as_rounding(original[reader].op) == grid;
    });
    if (only_rounded) grids.emplace(input, *grid);
  }
  return grids;
}

void store_as_bytes(const Topology& topology, const Grids& grids, int64_t alignment,
                    std::vector<ElementType>& types) {
  if (!grids.empty()) ByteStorage(topology, grids).apply(alignment, types);
}

}  // namespace clnn
