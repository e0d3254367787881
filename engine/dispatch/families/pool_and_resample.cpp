// Kernels that treat each channel of a picture by itself.

#include <utility>

#include "engine/dispatch/families/all.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

// An item is one vector of channels for `tile_y` by `tile_x` pixels.
Dispatch over_pixels(KernelBuilder& kernel, const Step& step, int tile_y = 1, int tile_x = 1) {
  const Geometry geometry = geometry_of(step);
  const int64_t vectors = ceil_div(geometry.channels, kernel.width());
  add_rows(kernel, step);
  kernel.divisor("vectors", vectors);
  return kernel.over_items(geometry.images * ceil_div(geometry.height, tile_y),
                           ceil_div(geometry.width, tile_x) * vectors);
}

KernelBuilder per_channel(const Problem& problem, std::string file) {
  return {problem.target, std::move(file),
          vector_width(problem.target, problem.step.output.shape[1])};
}

Dispatch dispatch_pool(const Problem& problem, const Parameters& /*parameters*/) {
  const auto& pool = std::get<op::Pool>(problem.step.op);
  const Geometry geometry = geometry_of(problem.step);
  const int64_t padding = pool.kind == op::Pool::Kind::mean_with_padding ? 1 : 0;
  KernelBuilder kernel = per_channel(problem, "portable/pool.cl");
  // With a constant, a row's loads are all under way at once. A CPU gains nothing from that.
  const bool unrolled = !problem.target.is_cpu && pool.x.size <= 7;
  kernel.define_text("WINDOW_X", unrolled ? std::to_string(pool.x.size) : "window_x");
  kernel.define("TAKE_MAX", pool.kind == op::Pool::Kind::max);
  add_windows(kernel, geometry);
  kernel.integer("count_top", -padding * pool.y.pad_before);
  kernel.integer("count_bottom", geometry.in_height + padding * pool.y.pad_after);
  kernel.integer("count_left", -padding * pool.x.pad_before);
  kernel.integer("count_right", geometry.in_width + padding * pool.x.pad_after);
  return over_pixels(kernel, problem.step);
}

std::string_view reject_max_pool_halves(const Problem& problem) {
  const auto& pool = std::get<op::Pool>(problem.step.op);
  if (!problem.target.inline_ptx) return "needs inline PTX";
  if (pool.kind != op::Pool::Kind::max || problem.step.inputs[0].type == DataType::f32)
    return "is for the largest of halves or bytes";
  const auto suits = [](const op::Window& window) {
    return window.size <= 7 && window.stride <= window.size && window.dilation == 1 &&
           std::max(window.pad_before, window.pad_after) < window.size;
  };
  return suits(pool.y) && suits(pool.x) ? "" : "takes small windows with no gaps";
}

// Below the portable kernel's 0. Pixels share lines only while the device stays full.
double max_pool_cost(const Problem& problem, const Parameters& parameters) {
  const int64_t vectors = problem.batch * element_count(problem.step.output.shape) / 8;
  const bool crowded = vectors > 512 * problem.target.compute_units;
  return crowded == (parameters.at("tile_y") > 1) ? -2 : -1;
}

Dispatch dispatch_max_pool_halves(const Problem& problem, const Parameters& parameters) {
  const Geometry geometry = geometry_of(problem.step);
  const int tile_y = parameters.at("tile_y");
  KernelBuilder kernel = per_channel(problem, "nvidia/max_pool_halves.cl");
  kernel.define("TILE_Y", tile_y);
  kernel.define("WINDOW_Y", geometry.y.size);
  kernel.define("WINDOW_X", geometry.x.size);
  kernel.define("STRIDE_Y", geometry.y.stride);
  if (problem.step.inputs[0].quantization) kernel.define("BYTE_INPUTS", 1);
  add_windows(kernel, geometry);
  kernel.divisor("bands", ceil_div(geometry.height, tile_y));
  return over_pixels(kernel, problem.step, tile_y);
}

KernelBuilder with_taps(const Problem& problem, std::string file) {
  const std::vector<TensorView>& inputs = problem.step.inputs;
  KernelBuilder kernel = per_channel(problem, std::move(file));
  kernel.define("TAPS_Y", inputs[1].shape[1]);
  kernel.define("TAPS_X", inputs[3].shape[1]);
  kernel.input("rows", inputs[1]);
  kernel.input("row_weights", inputs[2]);
  kernel.input("columns", inputs[3]);
  kernel.input("column_weights", inputs[4]);
  return kernel;
}

Dispatch dispatch_resample(const Problem& problem, const Parameters& /*parameters*/) {
  KernelBuilder kernel = with_taps(problem, "portable/resample.cl");
  return over_pixels(kernel, problem.step);
}

constexpr int kEnlargedRows = 8;

std::string_view reject_enlarge(const Problem& problem) {
  const std::vector<TensorView>& inputs = problem.step.inputs;
  if (problem.target.is_cpu) return "is for GPUs";
  return inputs[1].shape[1] == 2 && inputs[3].shape[1] <= 2 &&
                 inputs[1].shape[0] > inputs[0].shape[2]
             ? ""
             : "is for linear enlargements";
}

// Beside the 0 of `resample`. Pixels share rows only while the device stays full.
double enlarge_cost(const Problem& problem, const Parameters& /*parameters*/) {
  const int64_t items = problem.batch * element_count(problem.step.output.shape) /
                        problem.target.vector_width / kEnlargedRows;
  return items > 512 * problem.target.compute_units ? -1 : 1;
}

Dispatch dispatch_enlarge(const Problem& problem, const Parameters& /*parameters*/) {
  KernelBuilder kernel = with_taps(problem, "portable/enlarge.cl");
  kernel.define("TILE_Y", kEnlargedRows);
  kernel.divisor("bands", ceil_div(problem.step.output.shape[2], kEnlargedRows));
  return over_pixels(kernel, problem.step, kEnlargedRows);
}

Dispatch dispatch_grid_sample(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const Shape& shape = step.output.shape;
  const int width = vector_width(problem.target, shape[1]);
  const bool vectors = shape[1] % width == 0 &&
                       reads_vectors(problem.target, step.inputs[0], 1, width) &&
                       reads_vectors(problem.target, step.output, 1, width);
  KernelBuilder kernel(problem.target, "portable/grid_sample.cl", vectors ? width : 1);
  kernel.input("src", step.inputs[0]);
  kernel.input("places", step.inputs[1]);
  kernel.output("dst", step.output);
  TensorView source = step.inputs[0];
  kernel.integer("in_height", source.shape[2]);
  kernel.integer("in_width", source.shape[3]);
  kernel.integer("src_down", std::exchange(source.strides[2], 0));
  kernel.integer("src_across", std::exchange(source.strides[3], 0));
  std::vector<Located> views{
      {"src", source}, {"places", transposed(step.inputs[1], {0, 3, 1, 2})}, {"dst", step.output}};
  for (const auto& [name, view] : views) kernel.integer(name + "_step", view.strides[1]);
  const bool weighted = step.inputs.size() > 2;
  kernel.define("WEIGHTED", weighted);
  kernel.define("POINTS", weighted ? step.inputs[1].shape[2] : 1);
  kernel.integer("places_point_step", step.inputs[1].strides[2]);
  if (weighted) {
    kernel.input("shares", step.inputs[2]);
    kernel.integer("shares_point_step", step.inputs[2].strides[3]);
    views.push_back({"shares", step.inputs[2]});
  }
  const Shape places = with_extent(shape, 1, 1);
  kernel.locate(places, views);
  return kernel.over_items(element_count(places), shape[1] / kernel.width());
}

std::string_view reject_depthwise(const Problem& problem) {
  if (!is_depthwise(problem.step.op, problem.step.inputs[1].shape))
    return "is for depthwise layers";
  const Geometry geometry = geometry_of(problem.step);
  return std::max(geometry.y.span(), geometry.x.span()) > 40 || geometry.taps() > 121
             ? "unrolls its window, and this one is too large"
             : "";
}

std::vector<Parameters> depthwise_tiles(const Problem& problem) {
  std::vector<Parameters> all;
  const Geometry geometry = geometry_of(problem.step);
  for (const int tile_y : {1, 2, 4}) {
    for (const int tile_x : {1, 2, 4}) {
      const bool fits = tile_y * tile_x <= (problem.target.is_cpu ? 4 : 8) &&
                        tile_y * tile_x * geometry.taps() <= 200 &&
                        geometry.x.stride * geometry.y.stride <= 16;
      if (fits || all.empty()) all.push_back({{"tile_y", tile_y}, {"tile_x", tile_x}});
    }
  }
  return all;
}

// In vector loads and products, on the same scale as conv_direct's multiply-adds.
double depthwise_cost(const Problem& problem, const Parameters& parameters) {
  const Geometry geometry = geometry_of(problem.step);
  const int tile_y = parameters.at("tile_y");
  const int tile_x = parameters.at("tile_x");
  if (problem.target.is_cpu) return 1.0 / tile_x;  // One binary for all sizes.
  const auto patch = [](const op::Window& window, int tile) {
    return std::min((tile - 1) * window.stride + window.span(), tile * window.size);
  };
  const int64_t work = patch(geometry.y, tile_y) * patch(geometry.x, tile_x) + geometry.taps() +
                       tile_y * tile_x * geometry.taps() / 2;
  const int64_t items = problem.batch * geometry.images * ceil_div(geometry.height, tile_y) *
                        ceil_div(geometry.width, tile_x) * ceil_div(geometry.channels, 8);
  return static_cast<double>(std::max<int64_t>(items, 512 * problem.target.compute_units) * work) *
         1e-9;
}

Dispatch dispatch_depthwise(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  const Geometry geometry = geometry_of(step);
  KernelBuilder kernel = per_channel(problem, "portable/depthwise.cl");
  add_depthwise(kernel, geometry,
                {*step.inputs[1].constant, *step.inputs[2].constant, step.inputs[0].type},
                parameters.at("tile_y"), parameters.at("tile_x"));
  return over_pixels(kernel, step, parameters.at("tile_y"), parameters.at("tile_x"));
}

}  // namespace

const KernelFamily kPool{.name = "pool",
                         .implements = is<op::Pool>,
                         .dispatch = dispatch_pool,
                         .takes_any_group_size = true};
const KernelFamily kMaxPoolHalves{
    "max_pool_halves",
    is<op::Pool>,
    reject_max_pool_halves,
    [](const Problem&) { return std::vector<Parameters>{{{"tile_y", 1}}, {{"tile_y", 4}}}; },
    max_pool_cost,
    dispatch_max_pool_halves};
const KernelFamily kEnlarge{.name = "enlarge",
                            .implements = is<op::Resample>,
                            .rejection = reject_enlarge,
                            .cost = enlarge_cost,
                            .dispatch = dispatch_enlarge,
                            .takes_any_group_size = true};
const KernelFamily kResample{.name = "resample",
                             .implements = is<op::Resample>,
                             .dispatch = dispatch_resample,
                             .takes_any_group_size = true};
const KernelFamily kGridSample{.name = "grid_sample",
                               .implements = is<op::GridSample>,
                               .dispatch = dispatch_grid_sample,
                               .takes_any_group_size = true};
const KernelFamily kDepthwise{.name = "depthwise",
                              .implements = is<op::Conv>,
                              .rejection = reject_depthwise,
                              .configurations = depthwise_tiles,
                              .cost = depthwise_cost,
                              .dispatch = dispatch_depthwise,
                              .takes_any_group_size = true};

}  // namespace clnn
