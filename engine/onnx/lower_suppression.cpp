// NonMaxSuppression, the one operator whose output's size depends on the data.

#include <algorithm>
#include <limits>

#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

// [batches, boxes, 4], with the lower corner first.
Value corners_of(NodeContext& node) {
  const Value first = slice(node.input(0), 2, 0, 2);
  const Value second = slice(node.input(0), 2, 2, 2);
  if (node.flag("center_point_box")) return concat({first - second * 0.5, first + second * 0.5}, 2);
  return concat({compute(Opcode::min, {first, second}), compute(Opcode::max, {first, second})}, 2);
}

// Later nodes find the axis of varying length by its extent, so it gets one that no other has.
int64_t distinctive_extent(int64_t least) {
  const auto is_prime = [](int64_t number) {
    for (int64_t divisor = 2; divisor * divisor <= number; ++divisor) {
      if (number % divisor == 0) return false;
    }
    return true;
  };
  int64_t extent = std::max<int64_t>(least, 101);
  while (!is_prime(extent)) ++extent;
  return extent;
}

Outputs non_max_suppression(NodeContext& node) {
  const Value scores = node.input(1);
  const Shape lines{scores.extent(0), scores.extent(1)};
  const int64_t boxes = scores.extent(2);
  const auto limit = static_cast<int64_t>(
      std::clamp(node.scalar("", 2).value_or(0), 0.0, static_cast<double>(boxes)));
  require(limit > 0, "it keeps no boxes");
  const op::Suppress suppress{
      limit, static_cast<float>(node.scalar("", 3).value_or(0)),
      static_cast<float>(node.scalar("", 4).value_or(std::numeric_limits<float>::lowest()))};
  const Value corners =
      expand(reshape(corners_of(node), {lines[0], 1, boxes, 4}), {lines[0], lines[1], boxes, 4});
  const Value kept = add_node(suppress, {reshape(scores, {lines[0], lines[1], boxes, 1}), corners});

  // The score filter packs the rows that hold a box: their "score" is its index, and -1 fails.
  const int64_t rows = distinctive_extent(kept.size());
  node.count_folding({rows, 2});
  HostTensor places({rows, 2});
  for (int64_t row = 0; row < kept.size(); ++row) {
    const auto [batch, label] = std::div(row / limit, lines[1]);
    places.set(2 * row, static_cast<double>(batch));
    places.set(2 * row + 1, static_cast<double>(label));
  }
  const Value indices = pad(reshape(convert(kept, Numeric::real), {kept.size(), 1}), {0, 0},
                            {rows - kept.size(), 1}, -1);
  const Value packed = add_node(op::KeepAbove{}, {indices, node.make_constant(std::move(places)),
                                                  scores.make_filled({1}, 0)});
  const Value records = slice(packed, 0, 1, rows);
  node.set_output_type(DataType::i64);
  node.set_output_length(
      {convert(reshape(slice(slice(packed, 0, 0, 1), 1, 0, 1), {1}), Numeric::integer), rows});
  // Gathers clamp their indices, so it does no harm that the unused rows hold anything.
  return convert(
      concat({slice(records, 1, op::KeepAbove::kPayloadColumn, 2), slice(records, 1, 1, 1)}, 1),
      Numeric::integer);
}

}  // namespace

Lowerings suppression_lowerings() { return {{"NonMaxSuppression", non_max_suppression}}; }

}  // namespace clnn
