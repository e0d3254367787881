#include <array>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

// How often the resample repeats each entry of the axis; 0 if it does anything else.
int64_t repeats(Value enlarged, size_t axis) {
  const HostTensor& sources = *enlarged.input(2 * axis - 3).constant();
  const HostTensor& weights = *enlarged.input(2 * axis - 2).constant();
  const int64_t factor = enlarged.extent(axis) / enlarged.input(0).extent(axis);
  if (sources.size() != factor * enlarged.input(0).extent(axis)) return 0;
  for (int64_t i = 0; i < sources.size(); ++i) {
    if (sources.integers()[i] != i / factor || weights.at(i) != 1) return 0;
  }
  return factor;
}

// As [N, H / down, down, W / across, across, C].
Value in_blocks(Value x, int64_t down, int64_t across) {
  return reshape(move_axis(x, 1, 3), {x.extent(0), x.extent(2) / down, down, x.extent(3) / across,
                                      across, x.extent(1)});
}

std::optional<Value> commute(Value value, const Readers& readers) {
  if (!is_pointwise(value) || value.node().inputs.size() != kFirstEpilogueInput) return {};
  const Value both = value.input(0);
  if (both.as<op::Concat>() == nullptr || both.as<op::Concat>()->axis != 1 ||
      both.node().inputs.size() != 2 || !readers.only_one(both)) {
    return {};
  }
  const size_t number = both.input(0).as<op::Resample>() != nullptr ? 0 : 1;
  const Value enlarged = both.input(number);
  if (enlarged.as<op::Resample>() == nullptr || !readers.only_one(enlarged)) return {};
  const int64_t down = repeats(enlarged, 2);
  const int64_t across = repeats(enlarged, 3);
  if (down * across < 2 || value.extent(1) > 2 * enlarged.extent(1)) return {};

  const Value all_weights = reshape(value.input(1), {value.extent(1), both.extent(1)});
  const auto weights = [&](size_t part) {
    return slice(all_weights, 1, part == 0 ? 0 : both.input(0).extent(1),
                 both.input(part).extent(1));
  };
  const Value coarse =
      add_node(op::Dense{}, {in_blocks(enlarged.input(0), 1, 1), weights(number), value.input(2)});
  Expression epilogue;
  const std::array terms{epilogue.operand(0, Numeric::real), epilogue.operand(1, Numeric::real)};
  const std::array sum{epilogue.apply(Opcode::add, terms)};
  const int result = epilogue.inline_call(value.as<op::Conv>()->epilogue, sum);
  const Value fine = add_node(op::Dense{epilogue.reduced_to(result)},
                              {in_blocks(both.input(1 - number), down, across), weights(1 - number),
                               value.make_filled({value.extent(1)}, 0), coarse});
  const Shape& shape = value.shape();
  return move_axis(reshape(fine, {shape[0], shape[2], shape[3], shape[1]}), 3, 1);
}

std::optional<Value> mix_before_enlarging(Value value, const Readers& readers) {
  if (!is_pointwise(value) || !value.as<op::Conv>()->epilogue.is_identity()) return {};
  const Value enlarged = value.input(0);
  if (!interpolates(enlarged) || !readers.only_one(enlarged) ||
      enlarged.size() <= enlarged.input(0).size() || value.extent(1) > enlarged.extent(1))
    return {};
  const Value small = rebuilt_layer(value, value.node().op, {enlarged.input(0)});
  value.topology().name_next_nodes(enlarged.node().name);
  return rebuilt_layer(enlarged, op::Resample{}, {small});
}

}  // namespace

Topology commute_upsampling(const Topology& topology) {
  constexpr Rule kRules[] = {commute, mix_before_enlarging};
  return rewrite(topology, kRules);
}

}  // namespace clnn
