// Kernels that work along one axis; the host's side of kernels/prelude/lines.h.

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/dispatch/families/all.h"

namespace clnn {
namespace {

constexpr int64_t kMaxTopCount = 4096;  // Two arrays of it fill OpenCL's least local memory.
constexpr int64_t kShortLine = 64;      // Cheaper to rank whole than to select from.
constexpr const char* kTooLittleSharedMemory = "cannot keep so many in the device's shared memory";

// The first view is the one whose lines are walked. Each gets NAME_at and NAME_step. A VALUE lies
// along a line, unless the kernel takes neighbouring lines `abreast`.
Dispatch over_lines(KernelBuilder& kernel, std::vector<Located> views, size_t axis, int lanes,
                    bool abreast = false) {
  const Target& target = kernel.target();
  const TensorView walked = views[0].view;
  const int64_t length = walked.shape[axis] / (abreast ? 1 : kernel.width());
  // Number the lines so that neighbours are close in memory.
  std::vector<size_t> order;
  for (size_t other = 0; other < walked.shape.size(); ++other) order.push_back(other);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return walked.strides[a] > walked.strides[b]; });
  for (auto& [name, view] : views) {
    name == "dst" ? kernel.output(name, view) : kernel.input(name, view);
    view = expanded(view, broadcast(view.shape, Shape(order.size(), 1)));
    kernel.integer(name + "_step", view.strides[axis]);
    view.shape[axis] = 1;
    view = transposed(view, order);
  }
  const int64_t count = element_count(views[0].view.shape);
  kernel.locate(views[0].view.shape, views);
  kernel.include("prelude/lines.h");
  kernel.define("LANES", lanes);
  kernel.integer("line_length", length);
  kernel.integer("line_count", count);
  if (target.is_cpu) {
    const int64_t chunk = cpu_chunk(target, count, length);
    kernel.integer("line_chunk", chunk);
    return kernel.over_chunks([=](int samples) { return ceil_div(samples * count, chunk); });
  }
  const int group_size = default_group_size(target);
  kernel.define("LANES_ADJACENT", walked.strides[axis] == 1);
  kernel.shared_array("float", "partial", group_size);
  return kernel.finish(group_size,
                       [=](int samples) { return ceil_div(samples * count * lanes, group_size); });
}

// A one-dimensional view, laid along one axis of a tensor of `rank`.
TensorView along(TensorView view, size_t axis, size_t rank) {
  if (view.constant) {
    view.constant = std::make_shared<HostTensor>(HostTensor::of_reals(
        with_extent(Shape(rank, 1), axis, view.shape[0]), view.constant->reals()));
  }
  view.strides = with_extent(Shape(rank, 0), axis, view.strides[0]);
  view.shape = with_extent(Shape(rank, 1), axis, view.shape[0]);
  return view;
}

size_t axis_of(const Operator& op) {
  return std::visit(
      [](const auto& each) -> size_t {
        if constexpr (requires { each.axis; }) return each.axis;
        return 1;
      },
      op);
}

// Layer norm takes whole vectors where it can.
int line_width(const Problem& problem) {
  const Step& step = problem.step;
  if (!is<op::LayerNorm>(step.op) || problem.target.is_cpu) return 1;
  const size_t axis = axis_of(step.op);
  const int width = vector_width(problem.target, step.output.shape[axis]);
  const bool fits = step.output.shape[axis] % width == 0 && step.inputs[1].constant &&
                    step.inputs[2].constant && is_aligned(step.inputs[0], axis, width) &&
                    is_aligned(step.output, axis, width);
  return fits ? width : 1;
}

// A sum over the pixels takes a vector of channels at once.
int lines_abreast(const Problem& problem) {
  const auto* reduce = std::get_if<op::Reduce>(&problem.step.op);
  const TensorView& input = problem.step.inputs[0];
  const std::optional<size_t> dense = inner_axis(input);
  if (reduce == nullptr || reduce->kind > op::Reduce::Kind::mean ||
      numeric_of(input) != Numeric::real || !dense || *dense == reduce->axis)
    return 1;
  const int width = vector_width(problem.target, kChannelAlignment);
  return input.shape[*dense] % width == 0 && is_aligned(input, *dense, width) ? width : 1;
}

std::vector<Parameters> lane_counts(const Problem& problem) {
  std::vector<Parameters> all;
  for (int lanes = default_group_size(problem.target); lanes > 1; lanes /= 4)
    all.push_back({{"lanes", lanes}});
  all.push_back({{"lanes", 1}});
  return all;
}

// In dependent memory accesses of one work-item, and in how well neighbours share cache lines.
double lanes_cost(const Problem& problem, const Parameters& parameters) {
  const TensorView& input = problem.step.inputs[0];
  const size_t axis = axis_of(problem.step.op);
  const int lanes = parameters.at("lanes");
  const int abreast = lines_abreast(problem);
  const int64_t items =
      element_count(with_extent(input.shape, axis, 1)) / abreast * problem.batch * lanes;
  const double waves =
      std::max(static_cast<double>(items) / (1024.0 * problem.target.compute_units), 1.0);
  const int adjacent =
      input.strides[axis] == 1 ? lanes : default_group_size(problem.target) / lanes * abreast;
  const double scatter = adjacent >= 8 ? 1 : 2;
  return waves *
         (static_cast<double>(ceil_div(input.shape[axis] / line_width(problem), lanes)) * scatter +
          std::bit_width<unsigned>(lanes - 1) * (abreast > 1 ? 2 : 1));
}

Dispatch dispatch_reduce(const Problem& problem, const Parameters& parameters) {
  using Kind = op::Reduce::Kind;
  const Step& step = problem.step;
  const auto& [kind, axis] = std::get<op::Reduce>(step.op);
  std::pair fold{"plus", "0.0f"};
  if (kind == Kind::product) fold = {"times", "1.0f"};
  if (kind == Kind::max || kind == Kind::arg_max) fold = {"larger", "(-UNBOUNDED)"};
  if (kind == Kind::min || kind == Kind::arg_min) fold = {"smaller", "UNBOUNDED"};
  KernelBuilder kernel(problem.target, "portable/reduce.cl", lines_abreast(problem));
  kernel.define_text("FOLD", fold.first);
  kernel.define_text("START", fold.second);
  kernel.define("FIND_INDEX", kind >= Kind::arg_max);
  kernel.real("result_divisor",
              kind == Kind::mean ? static_cast<float>(step.inputs[0].shape[axis]) : 1);
  std::vector<Located> views{{"src", step.inputs[0]}, {"dst", step.output}};
  if (const auto dense = inner_axis(step.inputs[0]); dense && kernel.width() > 1) {
    kernel.define("STORE_LANES", 1);
    kernel.integer("dst_lane_step", step.output.strides[*dense]);
    for (auto& [name, view] : views) {
      view.shape[*dense] /= kernel.width();
      view.strides[*dense] *= kernel.width();
    }
  }
  return over_lines(kernel, views, axis, parameters.at("lanes"), true);
}

Dispatch dispatch_softmax(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  KernelBuilder kernel(problem.target, "portable/softmax.cl", 1);
  return over_lines(kernel, {{"src", step.inputs[0]}, {"dst", step.output}}, axis_of(step.op),
                    parameters.at("lanes"));
}

Dispatch dispatch_expectation(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const TensorView& input = step.inputs[0];
  const size_t axis = axis_of(step.op);
  const int width = vector_width(problem.target, input.shape[axis]);
  const bool fits =
      input.shape[axis] % width == 0 && reads_vectors(problem.target, input, axis, width);
  KernelBuilder kernel(problem.target, "portable/expectation.cl", fits ? width : 1);
  kernel.define("STORE_LANES", 1);
  kernel.constant("values", *step.inputs[1].constant, DataType::f32);
  return over_lines(kernel, {{"src", input}, {"dst", step.output}}, axis, 1);
}

Dispatch finish_layer_norm(KernelBuilder& kernel, const Problem& problem, int lanes) {
  const Step& step = problem.step;
  const auto& [axis, epsilon] = std::get<op::LayerNorm>(step.op);
  const size_t rank = step.output.shape.size();
  const std::vector<Located> views{{"src", step.inputs[0]},
                                   {"scale", along(step.inputs[1], axis, rank)},
                                   {"shift", along(step.inputs[2], axis, rank)},
                                   {"dst", step.output}};
  kernel.real("epsilon", epsilon);
  return over_lines(kernel, views, axis, lanes);
}

Dispatch dispatch_layer_norm(const Problem& problem, const Parameters& parameters) {
  KernelBuilder kernel(problem.target, "portable/layer_norm.cl", line_width(problem));
  return finish_layer_norm(kernel, problem, parameters.at("lanes"));
}

int64_t lane_vectors(const Problem& problem, int lanes) {
  return ceil_div(problem.step.output.shape[axis_of(problem.step.op)], lanes * kChannelAlignment);
}

// Narrow lines share a warp, so that no lane is idle and each has several loads under way.
int warp_lanes(const Problem& problem) {
  const int64_t vectors =
      problem.batch * element_count(problem.step.output.shape) / kChannelAlignment;
  const int64_t most = vectors > 1024 * problem.target.compute_units ? 3 : 1;
  int lanes = 32;
  while (lanes > 2 && lane_vectors(problem, lanes / 2) <= most) lanes /= 2;
  return lanes;
}

std::string_view reject_layer_norm_warp(const Problem& problem) {
  if (!problem.target.inline_ptx) return "needs inline PTX";
  return line_width(problem) == kChannelAlignment && lane_vectors(problem, 32) <= 8
             ? ""
             : "takes aligned lines of up to 2048 elements";
}

Dispatch dispatch_layer_norm_warp(const Problem& problem, const Parameters& /*parameters*/) {
  KernelBuilder kernel(problem.target, "nvidia/layer_norm_warp.cl", kChannelAlignment);
  const int lanes = warp_lanes(problem);
  kernel.define("VECTORS", lane_vectors(problem, lanes));
  return finish_layer_norm(kernel, problem, lanes);
}

// Whether so many arrays of `count` words fit beside the lanes' partial results.
bool fits_shared_memory(const Target& target, int arrays, int64_t count) {
  return target.dialect != Dialect::glsl ||
         std::cmp_less_equal(4 * (arrays * round_up(count, 512) + default_group_size(target)),
                             target.local_memory_bytes);
}

std::string_view reject_top_indices(const Problem& problem) {
  const int64_t count = std::get<op::TopIndices>(problem.step.op).count;
  if (count > kMaxTopCount) return "takes the top 4096 at most";
  return fits_shared_memory(problem.target, 2, count) ? "" : kTooLittleSharedMemory;
}

Dispatch dispatch_top_indices(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const auto& [axis, count] = std::get<op::TopIndices>(step.op);
  const bool is_short = step.inputs[0].shape[axis] <= kShortLine;
  KernelBuilder kernel(problem.target,
                       is_short ? "portable/top_indices_short.cl" : "portable/top_indices.cl", 1);
  kernel.include("portable/top_order.h");
  kernel.integer("count", count);
  if (!is_short) {
    kernel.shared_array("uint", "kept_keys", round_up(count, 512));
    kernel.shared_array("int", "kept_indices", round_up(count, 512));
  }
  const int group_size = default_group_size(problem.target);
  return over_lines(kernel, {{"src", step.inputs[0]}, {"dst", step.output}}, axis,
                    is_short ? std::min(group_size, 8) : group_size);
}

std::string_view reject_suppress(const Problem& problem) {
  const int64_t limit = std::get<op::Suppress>(problem.step.op).limit;
  if (limit > kMaxTopCount) return "keeps 4096 boxes of a class at most";
  return fits_shared_memory(problem.target, 1, limit) ? "" : kTooLittleSharedMemory;
}

Dispatch dispatch_suppress(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const auto& suppress = std::get<op::Suppress>(step.op);
  KernelBuilder kernel(problem.target, "portable/suppress.cl", 1);
  kernel.integer("limit", suppress.limit);
  kernel.real("iou_threshold", suppress.iou_threshold);
  kernel.real("score_threshold", suppress.score_threshold);
  kernel.integer("corner_stride", step.inputs[1].strides[3]);
  kernel.shared_array("int", "kept", round_up(suppress.limit, 512));
  return over_lines(kernel,
                    {{"src", step.inputs[0]}, {"boxes", step.inputs[1]}, {"dst", step.output}}, 2,
                    default_group_size(problem.target));
}

Dispatch dispatch_best_class(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  KernelBuilder kernel(problem.target, "portable/best_class.cl", 1);
  return over_lines(kernel,
                    {{"src", step.inputs[0]},
                     {"factors", step.inputs[1]},
                     {"threshold", step.inputs[2]},
                     {"dst", step.output}},
                    1, parameters.at("lanes"));
}

Dispatch dispatch_keep_above(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  KernelBuilder kernel(problem.target, "portable/keep_above.cl", 1);
  kernel.integer("payload_columns", step.inputs[1].shape[1]);
  std::vector<Located> views{
      {"src", step.inputs[0]}, {"payload", step.inputs[1]}, {"dst", step.output}};
  for (const auto& [name, view] : views) kernel.integer(name + "_column", view.strides[1]);
  views[0].view.shape[1] = 1;  // One line for each sample.
  views.push_back({"threshold", step.inputs[2]});
  return over_lines(kernel, views, 0, default_group_size(problem.target));
}

template <typename Op>
constexpr KernelFamily with_lanes(Dispatch (*dispatch)(const Problem&, const Parameters&)) {
  return {.name = Op::kName,
          .implements = is<Op>,
          .configurations = lane_counts,
          .cost = lanes_cost,
          .dispatch = dispatch};
}

}  // namespace

const KernelFamily kReduce = with_lanes<op::Reduce>(dispatch_reduce);
const KernelFamily kSoftmax = with_lanes<op::Softmax>(dispatch_softmax);
const KernelFamily kExpectation{
    .name = "expectation", .implements = is<op::Expectation>, .dispatch = dispatch_expectation};
const KernelFamily kLayerNorm = with_lanes<op::LayerNorm>(dispatch_layer_norm);
const KernelFamily kLayerNormWarp{.name = "layer_norm_warp",
                                  .implements = is<op::LayerNorm>,
                                  .rejection = reject_layer_norm_warp,
                                  .dispatch = dispatch_layer_norm_warp};
const KernelFamily kBestClass = with_lanes<op::BestClass>(dispatch_best_class);
const KernelFamily kTopIndices{.name = "top_indices",
                               .implements = is<op::TopIndices>,
                               .rejection = reject_top_indices,
                               .dispatch = dispatch_top_indices};
const KernelFamily kSuppress{.name = "suppress",
                             .implements = is<op::Suppress>,
                             .rejection = reject_suppress,
                             .dispatch = dispatch_suppress};
const KernelFamily kKeepAbove{
    .name = "keep_above", .implements = is<op::KeepAbove>, .dispatch = dispatch_keep_above};

}  // namespace clnn
