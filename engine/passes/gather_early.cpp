#include <algorithm>
#include <map>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

constexpr int kMaxSteps = 16;

// The rows that a gather keeps of a table [1, ..., rows, columns], if it keeps them whole. An
// export of torch.gather repeats each row's index for every column.
std::optional<Value> kept_rows(Value value) {
  const auto* gather = value.as<op::Gather>();
  if (gather == nullptr || gather->axis + 2 != value.rank()) return {};
  const Value table = value.input(0);
  const int64_t columns = table.shape().back();
  if (element_count(table.shape(), 0, gather->axis) != 1 || value.shape().back() != columns)
    return {};
  const Value repeated = without_reshapes(value.input(1));
  if (gather->shares_indices) return repeated;
  if (repeated.as<op::Expand>() == nullptr) return {};
  const Value indices = repeated.input(0);
  int64_t repeats = 1;
  for (size_t back = 1; back <= repeated.rank(); ++back) {
    if (back <= indices.rank() && indices.extent(indices.rank() - back) != 1) break;
    repeats *= repeated.extent(repeated.rank() - back);
  }
  if (repeats != columns || indices.size() * columns != repeated.size()) return {};
  return without_reshapes(indices);
}

// Whether each row comes from the same row of the inputs, and nothing else needs the other rows.
bool can_skip_rows(Value value, const Readers& readers, int steps) {
  const auto* norm = value.as<op::LayerNorm>();
  return steps < kMaxSteps && readers.only_one(value) &&
         (is<op::Dense, op::Elementwise>(value.node().op) ||
          (norm != nullptr && norm->axis + 1 == value.rank()));
}

// Its inputs that have a row for each of its own. The others are weights, or are broadcast.
std::vector<size_t> inputs_with_rows(Value value) {
  std::vector<size_t> numbers;
  for (size_t i = 0; i < value.node().inputs.size(); ++i) {
    const Value input = value.input(i);
    const bool is_weight = value.as<op::Elementwise>() == nullptr && (i == 1 || i == 2);
    if (!is_weight && input.rank() > 1 && input.extent(input.rank() - 2) > 1) numbers.push_back(i);
  }
  return numbers;
}

bool spares_a_layer(Value value, const Readers& readers, int steps = 0) {
  if (!can_skip_rows(value, readers, steps)) return false;
  return value.as<op::Dense>() != nullptr ||
         std::ranges::any_of(inputs_with_rows(value), [&](size_t i) {
           return spares_a_layer(value.input(i), readers, steps + 1);
         });
}

class EarlyGather {
 public:
  std::optional<Value> operator()(Value value, const Readers& readers) {
    const auto rows = kept_rows(value);
    if (!rows || 2 * value.size() > value.input(0).size()) return {};
    if (spares_a_layer(value.input(0), readers)) return rows_of(value.input(0), *rows, readers);
    const auto found = gathered_.find({value.input(0).id(), rows->id()});
    return found != gathered_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  Value rows_of(Value table, Value rows, const Readers& readers, int steps = 0) {
    Topology& topology = table.topology();
    if (!can_skip_rows(table, readers, steps)) {
      topology.name_next_nodes(table.node().name);
      const Value taken = take(table, table.rank() - 2, reshape(rows, {rows.size()}));
      return gathered_.try_emplace({table.id(), rows.id()}, taken).first->second;
    }
    std::vector<NodeId> inputs = table.node().inputs;
    for (const size_t i : inputs_with_rows(table))
      inputs[i] = rows_of(table.input(i), rows, readers, steps + 1).id();
    topology.name_next_nodes(table.node().name);
    return {topology, topology.add(table.node().op, std::move(inputs))};
  }

  std::map<std::pair<NodeId, NodeId>, Value> gathered_;  // By table and rows.
};

}  // namespace

Topology gather_early(const Topology& topology) { return rewrite(topology, EarlyGather()); }

}  // namespace clnn
