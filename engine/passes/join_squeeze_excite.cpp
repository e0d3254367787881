#include <algorithm>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"
#include "engine/passes/tensor_view.h"

namespace clnn {
namespace {

using Match = std::optional<Value>;

// Enough bands to spread one sample over the device, and few enough for each of Excite's groups to
// add them all up.
constexpr int64_t kBandElements = 16384;
constexpr int64_t kMaxParts = 32;

// What `value` is a reshape of, if nothing else reads either.
Match private_source(Value value, const Readers& readers) {
  while (readers.only_one(value) && value.as<op::Reshape>() != nullptr) value = value.input(0);
  return readers.only_one(value) ? Match(value) : std::nullopt;
}

// A layer on one row of channels, whose epilogue has no further operands.
Match row_layer(Value value, const Readers& readers) {
  const Match layer = private_source(value, readers);
  const bool fits = layer && (is_pointwise(*layer) || layer->as<op::Dense>() != nullptr) &&
                    layer->node().inputs.size() == kFirstEpilogueInput &&
                    layer->size() == layer->input(1).extent(0);
  return fits ? layer : std::nullopt;
}

bool is_mean_over_pixels(Value value, Value x) {
  const auto* reduce = value.as<op::Reduce>();
  if (reduce == nullptr || reduce->kind != op::Reduce::Kind::mean || reduce->axis != 2 ||
      value.shape() != Shape{1, x.extent(1), 1})
    return false;
  const Value lines = value.input(0);
  return lines.as<op::Reshape>() != nullptr && lines.input(0).id() == x.id();
}

Match join_block(Value x, Value gates, const Readers& readers) {
  if (x.rank() != 4 || x.extent(0) != 1 || gates.shape() != Shape{1, x.extent(1), 1, 1}) return {};
  const Match second = row_layer(gates, readers);
  const Match first = second ? row_layer(second->input(0), readers) : std::nullopt;
  const Match mean = first ? private_source(first->input(0), readers) : std::nullopt;
  if (!second || !first || !mean || !is_mean_over_pixels(*mean, x) ||
      first->size() > op::Squeeze::kMaxHidden)
    return {};

  const int64_t channels = x.extent(1);
  const int64_t slices = ceil_div(channels, op::Squeeze::kMaxSliceChannels);
  const int64_t slice_channels = round_up(ceil_div(channels, slices), kChannelAlignment);
  const int64_t bands =
      std::min(ceil_div(x.size() / slices, kBandElements), ceil_div(kMaxParts, slices));
  const std::string name = x.topology()[x.topology().size() - 1].name;
  x.topology().name_next_nodes(first->node().name);
  const Value partial_sums = add_node(op::Squeeze{slice_channels, bands},
                                      {x, reshape(first->input(1), {first->size(), channels})});
  x.topology().name_next_nodes(name);
  return add_node(
      op::Excite{slice_channels, *epilogue_of(first->node().op), *epilogue_of(second->node().op)},
      {x, partial_sums, first->input(2), reshape(second->input(1), {channels, first->size()}),
       second->input(2)});
}

Match join(Value value, const Readers& readers) {
  if (!computes(value, Opcode::mul)) return {};
  const Match found = join_block(value.input(0), value.input(1), readers);
  return found ? found : join_block(value.input(1), value.input(0), readers);
}

}  // namespace

Topology join_squeeze_excite(const Topology& topology) {
  constexpr Rule kRules[] = {join};
  return rewrite(topology, kRules);
}

}  // namespace clnn
