// Kernels that compute each output element by itself, on views of any strides.

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/dispatch/expression_code.h"
#include "engine/dispatch/families/all.h"

namespace clnn {
namespace {

// The views of one kernel on a common shape, with the output first, and the axis along which the
// output is densest last.
struct Traversal {
  Shape shape;
  std::vector<Located> views;

  size_t last() const { return shape.size() - 1; }
};

// A CPU work-item takes whole runs of the last axis, so one long run would keep one core busy.
void split_long_run(Traversal& traversal) {
  constexpr int64_t kLongRun = 16384;
  const int64_t length = traversal.shape.back();
  int64_t run = kLongRun;
  while (run > 0 && length % run != 0) run -= 16;
  if (length <= kLongRun || run == 0) return;
  traversal.shape.back() = length / run;
  traversal.shape.push_back(run);
  for (auto& [name, view] : traversal.views) {
    view.shape = traversal.shape;
    view.strides.push_back(view.strides.back());
    view.strides[traversal.last() - 1] *= run;
  }
}

// Finding a run costs a CPU as much as a dozen elements. A channel shuffle would have runs of two.
void avoid_short_runs(Traversal& traversal) {
  const size_t last = traversal.last();
  if (last == 0 || traversal.shape[last] > 4 ||
      traversal.shape[last - 1] < 4 * traversal.shape[last])
    return;
  std::swap(traversal.shape[last], traversal.shape[last - 1]);
  for (auto& [name, view] : traversal.views) {
    view.shape = traversal.shape;
    view.spare = 0;
    std::swap(view.strides[last], view.strides[last - 1]);
  }
}

Traversal traverse(const Target& target, std::vector<Located> views) {
  const TensorView output = views[0].view;
  std::vector<size_t> order(output.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return output.strides[a] > output.strides[b]; });
  for (Located& each : views) each.view = transposed(expanded(each.view, output.shape), order);
  Traversal traversal{views[0].view.shape, std::move(views)};
  collapse_axes(traversal.shape, traversal.views);
  if (traversal.shape.empty()) {
    traversal.shape = {1};
    for (Located& each : traversal.views) each.view = expanded(each.view, {1});
  }
  if (target.is_cpu) {
    avoid_short_runs(traversal);
    split_long_run(traversal);
  }
  return traversal;
}

// An item takes `run` elements of the last axis.
Dispatch over_elements(KernelBuilder& kernel, const Traversal& traversal, int run) {
  for (const auto& [name, view] : traversal.views)
    kernel.integer(name + "_step", view.strides.back());
  const Shape outer = with_extent(traversal.shape, traversal.last(), 1);
  kernel.locate(outer, traversal.views);
  return kernel.over_items(element_count(outer), ceil_div(traversal.shape.back(), run));
}

bool writes_whole_vectors(const Target& target, const Traversal& traversal, int width) {
  return writable_extent(target, traversal.views[0].view, traversal.last(), width) >=
         round_up(traversal.shape.back(), width);
}

bool reads_whole_vectors(const Target& target, const Traversal& traversal, size_t axis, int width) {
  return std::all_of(traversal.views.begin() + 1, traversal.views.end(), [&](const Located& each) {
    return each.view.strides[axis] == 0 || reads_vectors(target, each.view, axis, width);
  });
}

// The axis along which an item takes a vector: the last if it can be stored as one too. Else, as
// where channels become planes, one along which the inputs are dense.
std::optional<size_t> vector_axis(const Target& target, const Traversal& traversal, int width) {
  const size_t last = traversal.last();
  if (writes_whole_vectors(target, traversal, width) &&
      reads_whole_vectors(target, traversal, last, width))
    return last;
  for (size_t axis = 0; axis < last; ++axis) {
    const auto is_dense = [&](const Located& each) { return each.view.strides[axis] == 1; };
    if (traversal.shape[axis] % width == 0 && std::ranges::any_of(traversal.views, is_dense) &&
        reads_whole_vectors(target, traversal, axis, width))
      return axis;
  }
  return {};
}

Dispatch dispatch_elementwise(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const Expression& expression = std::get<op::Elementwise>(step.op).expression;
  std::vector<Located> views{{"dst", step.output}};
  for (const TensorView& input : step.inputs)
    views.push_back({fmt::format("x{}", views.size() - 1), input});
  Traversal traversal = traverse(problem.target, views);
  const int width = vector_width(problem.target, kChannelAlignment);
  const std::optional<size_t> found = vector_axis(problem.target, traversal, width);
  const bool vectors = found && expression.is_all_real();
  const size_t axis = found.value_or(traversal.last());

  KernelBuilder kernel(problem.target, "portable/elementwise.cl", vectors ? width : 1);
  kernel.output("dst", step.output);
  std::vector<Numeric> operands;
  std::string call;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const auto& [name, view] = traversal.views[i + 1];
    kernel.input(name, step.inputs[i]);
    operands.push_back(numeric_of(view));
    const char* load = "load_{0}({0}_at + (i) * {0}_step)";
    if (vectors)
      load = view.strides[axis] == 0 ? "splat(load_{0}({0}_at + (i) * {0}_step))"
                                     : "load_vector_{0}({0}_at + (i) * {0}_step)";
    call += (i > 0 ? ", " : "") + fmt::format(fmt::runtime(load), name);
  }
  add_expression(kernel, expression, operands);
  kernel.generate(fmt::format("#define COMPUTE(i) compute({})\n", call));

  const bool scatters = vectors && axis != traversal.last();
  kernel.define("STORE_LANES", scatters);
  if (!scatters) return over_elements(kernel, traversal, kernel.width());
  kernel.integer("dst_lane_step", traversal.views[0].view.strides[axis]);
  traversal.shape[axis] /= width;
  for (auto& [name, view] : traversal.views) {
    view.shape = traversal.shape;
    view.strides[axis] *= width;
  }
  return over_elements(kernel, traversal, 1);
}

Dispatch dispatch_gather(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const size_t axis = std::get<op::Gather>(step.op).axis;
  TensorView source = step.inputs[0];
  source.shape = step.output.shape;
  source.strides[axis] = 0;
  const Traversal traversal = traverse(
      problem.target, {{"dst", step.output}, {"src", source}, {"indices", step.inputs[1]}});
  const int width = vector_width(problem.target, kChannelAlignment);
  // A CPU takes longer to build a vector than to store its elements.
  const bool vectors = !problem.target.is_cpu && numeric_of(step.output) == Numeric::real &&
                       writes_whole_vectors(problem.target, traversal, width);

  KernelBuilder kernel(problem.target, "portable/gather.cl", vectors ? width : 1);
  kernel.output("dst", step.output);
  kernel.input("src", step.inputs[0]);
  kernel.input("indices", step.inputs[1]);
  kernel.integer("axis_extent", step.inputs[0].shape[axis]);
  kernel.integer("axis_stride", step.inputs[0].strides[axis]);
  kernel.integer("last_inner", traversal.shape.back() - 1);
  return over_elements(kernel, traversal, kernel.width());
}

}  // namespace

const KernelFamily kElementwise{.name = "elementwise",
                                .implements = is<op::Elementwise>,
                                .dispatch = dispatch_elementwise,
                                .takes_any_group_size = true};
const KernelFamily kGather{.name = "gather",
                           .implements = is<op::Gather>,
                           .dispatch = dispatch_gather,
                           .takes_any_group_size = true};

}  // namespace clnn
