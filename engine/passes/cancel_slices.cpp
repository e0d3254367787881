#include <algorithm>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

using Match = std::optional<Value>;

// Neighbouring entries of one axis.
struct Run {
  size_t axis = 0;
  int64_t start = 0;
  int64_t count = 0;
  int depth = 0;  // How many nodes it was followed through.
};

constexpr int kMaxDepth = 32;

std::optional<Run> as_run(Value value) {
  const auto* slice = value.as<op::Slice>();
  if (slice == nullptr ||
      std::count(slice->steps.begin(), slice->steps.end(), 1) != std::ssize(slice->steps))
    return {};
  const Shape whole = value.input(0).shape();
  for (size_t axis = 0; axis < value.rank(); ++axis) {
    if (with_extent(whole, axis, value.extent(axis)) == value.shape() && whole != value.shape()) {
      return Run{axis, slice->starts[axis], value.extent(axis)};
    }
  }
  return {};
}

Match from_parts(Value whole, Run run, const Readers& readers);

Match from_concat_parts(Value whole, Run run, const Readers& readers) {
  const size_t axis = whole.as<op::Concat>()->axis;
  std::vector<Value> parts;
  int64_t start = 0;
  for (size_t i = 0; i < whole.node().inputs.size(); ++i) {
    const Value part = whole.input(i);
    if (axis == run.axis) {
      if (start == run.start && part.extent(axis) == run.count) return part;
      start += part.extent(axis);
    } else if (const Match inner =
                   readers.only_one(part) ? from_parts(part, run, readers) : Match{}) {
      parts.push_back(*inner);
    } else {
      return {};
    }
  }
  return parts.empty() ? Match{} : concat(parts, axis);
}

// The run, built from whole inputs of the concats that `whole` was made of.
Match from_parts(Value whole, Run run, const Readers& readers) {
  if (++run.depth > kMaxDepth) return {};
  if (whole.as<op::Concat>() != nullptr) return from_concat_parts(whole, run, readers);
  if (!is<op::Transpose, op::Reshape>(whole.node().op) || !readers.only_one(whole.input(0)))
    return {};
  const Value source = whole.input(0);
  if (const auto* order = whole.as<op::Transpose>()) {
    const Match inner =
        from_parts(source, {order->order[run.axis], run.start, run.count, run.depth}, readers);
    return inner ? transpose(*inner, order->order) : inner;
  }
  for (size_t axis = 0; axis < source.rank(); ++axis) {
    if (source.extent(axis) == whole.extent(run.axis) &&
        element_count(source.shape(), 0, axis) == element_count(whole.shape(), 0, run.axis)) {
      const Match inner = from_parts(source, {axis, run.start, run.count, run.depth}, readers);
      return inner ? reshape(*inner, with_extent(whole.shape(), run.axis, run.count)) : inner;
    }
  }
  return {};
}

// Detection heads join boxes and scores, only for the decoder to take them apart.
Match slice_of_concat(Value value, const Readers& readers) {
  const auto run = as_run(value);
  if (!run || !readers.only_slices(value.input(0))) return {};
  return from_parts(value.input(0), *run, readers);
}

// With the halves of a split joined again, their producer can write straight into the concat.
Match concat_of_slices(Value value, const Readers& /*readers*/) {
  const auto* joined = value.as<op::Concat>();
  if (joined == nullptr) return {};
  std::vector<Value> parts{value.input(0)};
  for (size_t i = 1; i < value.node().inputs.size(); ++i) {
    const Value next = value.input(i);
    const auto left = as_run(parts.back());
    const auto right = as_run(next);
    if (left && right && parts.back().input(0).id() == next.input(0).id() &&
        left->axis == joined->axis && right->axis == joined->axis &&
        left->start + left->count == right->start) {
      parts.back() = slice(next.input(0), joined->axis, left->start, left->count + right->count);
    } else {
      parts.push_back(next);
    }
  }
  return parts.size() < value.node().inputs.size() ? concat(parts, joined->axis) : Match{};
}

}  // namespace

Topology cancel_slices(const Topology& topology) {
  constexpr Rule kRules[] = {slice_of_concat, concat_of_slices};
  return rewrite(topology, kRules);
}

}  // namespace clnn
