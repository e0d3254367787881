#include <algorithm>
#include <map>
#include <numeric>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

constexpr size_t kMaxSources = 32;
constexpr int64_t kMaxChannels = 4096;
constexpr int64_t kWholeVector = 16;

bool is_picture(const Node& node) {
  return node.shape.size() == 4 && node.shape[0] == 1 && node.numeric == Numeric::real;
}

// A value that consists of whole channels of some pictures of one size.
struct Arrangement {
  std::vector<NodeId> sources;
  Shape channels;  // In row-major order, each as kMaxChannels x its source's place + its number.
  bool shuffled = false;
};

// How many first axes of `shape` count channels, if the others hold `pixels` elements.
std::optional<size_t> counting_axes(const Shape& shape, int64_t pixels) {
  for (size_t axes = shape.size() + 1; axes-- > 0;) {
    if (element_count(shape, axes, shape.size()) == pixels) return axes;
  }
  return {};
}

class ShuffleGatherer {
 public:
  explicit ShuffleGatherer(const Topology& topology)
      : topology_(topology), readers_(topology.readers()) {}

  Topology run() {
    return translate_nodes(topology_, [&](Topology& into, NodeId id, const auto& moved) {
      const Node& node = topology_[id];
      if (auto followed = follow(node)) {
        const Arrangement& known = arrangements_[id] = std::move(*followed);
        // A concat's own layout needs no kernel.
        if (known.shuffled && !is<op::Concat>(node.op) && is_picture_of(node, known))
          return gather(into, id, known, moved).id();
      }
      return copy_node(into, node, moved);
    });
  }

 private:
  const Shape& source_shape(const Arrangement& arrangement) const {
    return topology_[arrangement.sources[0]].shape;
  }

  bool is_picture_of(const Node& node, const Arrangement& arrangement) const {
    return node.shape ==
           with_extent(source_shape(arrangement), 1, std::ssize(arrangement.channels));
  }

  std::optional<Arrangement> arrangement_of(NodeId id) const {
    if (const auto known = arrangements_.find(id); known != arrangements_.end())
      return known->second;
    const Node& node = topology_[id];
    if (!is_picture(node) || node.shape[1] > kMaxChannels || topology_.constant(id)) return {};
    Arrangement own{{id}, Shape(node.shape[1])};
    std::iota(own.channels.begin(), own.channels.end(), 0);
    return own;
  }

  std::optional<Arrangement> follow(const Node& node) const {
    if (const auto* concat = std::get_if<op::Concat>(&node.op))
      return concat->axis == 1 && is_picture(node) ? follow_concat(node) : std::nullopt;
    if (!is<op::Reshape, op::Transpose, op::Slice>(node.op)) return {};
    std::optional<Arrangement> arrangement = arrangement_of(node.inputs[0]);
    if (!arrangement || is<op::Reshape>(node.op)) return arrangement;

    const Shape& before = topology_[node.inputs[0]].shape;
    const auto axes = counting_axes(before, element_count(source_shape(*arrangement), 2, 4));
    const auto moves = axes ? on_first_axes(node.op, before, *axes) : std::nullopt;
    if (!axes || !moves) return {};
    // A topology computes a node of constants at once.
    Topology scratch;
    const NodeId numbers = scratch.add_constant(HostTensor::of_integers(
        Shape(before.begin(), before.begin() + static_cast<ptrdiff_t>(*axes)),
        arrangement->channels));
    Shape channels = scratch.constant(scratch.add(*moves, {numbers}))->integers();
    if (is<op::Transpose>(node.op) && channels != arrangement->channels)
      arrangement->shuffled = true;
    arrangement->channels = std::move(channels);
    return arrangement;
  }

  // The same transpose or slice without the later axes, if it leaves those as they are.
  static std::optional<Operator> on_first_axes(Operator op, const Shape& shape, size_t axes) {
    if (auto* transpose = std::get_if<op::Transpose>(&op)) {
      for (size_t axis = axes; axis < shape.size(); ++axis) {
        if (transpose->order[axis] != axis) return {};
      }
      transpose->order.resize(axes);
      return op;
    }
    auto& slice = std::get<op::Slice>(op);
    for (size_t axis = axes; axis < shape.size(); ++axis) {
      if (slice.shape[axis] != shape[axis] || slice.steps[axis] != 1) return {};
    }
    for (Shape* each : {&slice.starts, &slice.steps, &slice.shape}) each->resize(axes);
    return op;
  }

  std::optional<Arrangement> follow_concat(const Node& node) const {
    Arrangement whole;
    for (const NodeId input : node.inputs) {
      const std::optional<Arrangement> part = arrangement_of(input);
      if (!part || !is_picture_of(topology_[input], *part)) return {};
      Shape places;
      for (const NodeId source : part->sources) {
        places.push_back(std::ranges::find(whole.sources, source) - whole.sources.begin());
        if (places.back() == std::ssize(whole.sources)) whole.sources.push_back(source);
      }
      for (const int64_t channel : part->channels)
        whole.channels.push_back(places[channel / kMaxChannels] * kMaxChannels +
                                 channel % kMaxChannels);
      whole.shuffled = whole.shuffled || part->shuffled;
      if (whole.sources.size() > kMaxSources || std::ssize(whole.channels) > kMaxChannels)
        return {};
    }
    return whole;
  }

  // A layer that nothing else reads gets more channels, so that it and the next store whole
  // vectors.
  Value widened(Value source, NodeId original) const {
    const auto* conv = source.as<op::Conv>();
    if (conv == nullptr || conv->groups != 1 || readers_[original].size() != 1 ||
        source.node().inputs.size() > kFirstEpilogueInput)
      return source;
    const int64_t more = round_up(source.extent(1), kWholeVector) - source.extent(1);
    if (more == 0) return source;
    source.topology().name_next_nodes(source.node().name);
    return rebuilt_layer(source, *conv,
                         {source.input(0), pad(source.input(1), Shape(4), {more, 0, 0, 0}),
                          pad(source.input(2), {0}, {more})});
  }

  // The sources are joined one at a time, so each block's concat is the start of the next one's,
  // and the layout puts them all in one tensor.
  Value gather(Topology& into, NodeId id, const Arrangement& arrangement,
               const std::vector<NodeId>& moved) {
    std::vector<NodeId> so_far;
    std::optional<Value> joined;
    Shape starts;
    for (const NodeId source : arrangement.sources) {
      starts.push_back(joined ? joined->extent(1) : 0);
      so_far.push_back(source);
      const auto [known, is_new] = joined_.try_emplace(so_far);
      if (is_new) {
        const Value part = widened({into, moved[source]}, source);
        into.name_next_nodes(topology_[id].name);
        known->second = (joined ? concat({*joined, part}, 1) : part).id();
      }
      joined = Value(into, known->second);
    }
    Shape indices = arrangement.channels;
    for (int64_t& index : indices) index = starts[index / kMaxChannels] + index % kMaxChannels;
    const Value all(into, joined_.at(so_far));
    return take(all, 1, all.make_constant(HostTensor::of_integers({std::ssize(indices)}, indices)));
  }

  const Topology& topology_;
  std::vector<std::vector<NodeId>> readers_;
  std::map<NodeId, Arrangement> arrangements_;
  std::map<std::vector<NodeId>, NodeId> joined_;  // By their sources, the concats made so far.
};

}  // namespace

Topology gather_shuffles(const Topology& topology) {
  return drop_dead_nodes(ShuffleGatherer(topology).run());
}

}  // namespace clnn
