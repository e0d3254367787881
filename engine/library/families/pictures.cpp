// Kernels that treat each channel of a picture by itself.

#include "engine/library/families/all.h"
#include "engine/library/rows.h"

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
  return {problem.device, std::move(file),
          vector_width(problem.device, problem.step.output.shape[1])};
}

Dispatch dispatch_pool(const Problem& problem, const Parameters& /*parameters*/) {
  const auto& pool = std::get<op::Pool>(problem.step.op);
  const Geometry geometry = geometry_of(problem.step);
  const int64_t padding = pool.kind == op::Pool::Kind::mean_with_padding ? 1 : 0;
  KernelBuilder kernel = per_channel(problem, "portable/pool.cl");
  // With a constant, a row's loads are all under way at once. A CPU gains nothing from that.
  const bool unrolled = !problem.device.is_cpu() && pool.x.size <= 7;
  kernel.define_text("WINDOW_X", unrolled ? std::to_string(pool.x.size) : "window_x");
  kernel.define("TAKE_MAX", pool.kind == op::Pool::Kind::max);
  add_windows(kernel, geometry);
  kernel.integer("count_top", -padding * pool.y.pad_before);
  kernel.integer("count_bottom", geometry.in_height + padding * pool.y.pad_after);
  kernel.integer("count_left", -padding * pool.x.pad_before);
  kernel.integer("count_right", geometry.in_width + padding * pool.x.pad_after);
  return over_pixels(kernel, problem.step);
}

Dispatch dispatch_resample(const Problem& problem, const Parameters& /*parameters*/) {
  const std::vector<TensorView>& inputs = problem.step.inputs;
  KernelBuilder kernel = per_channel(problem, "portable/resample.cl");
  kernel.define("TAPS_Y", inputs[1].shape[1]);
  kernel.define("TAPS_X", inputs[3].shape[1]);
  kernel.input("rows", inputs[1]);
  kernel.input("row_weights", inputs[2]);
  kernel.input("columns", inputs[3]);
  kernel.input("column_weights", inputs[4]);
  return over_pixels(kernel, problem.step);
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
      const bool fits = tile_y * tile_x <= (problem.device.is_cpu() ? 4 : 8) &&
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
  if (problem.device.is_cpu()) return 1.0 / tile_x;  // One binary for all sizes.
  const auto patch = [](const op::Window& window, int tile) {
    return std::min((tile - 1) * window.stride + window.span(), tile * window.size);
  };
  const int64_t work = patch(geometry.y, tile_y) * patch(geometry.x, tile_x) + geometry.taps() +
                       tile_y * tile_x * geometry.taps() / 2;
  const int64_t items = problem.batch * geometry.images * ceil_div(geometry.height, tile_y) *
                        ceil_div(geometry.width, tile_x) * ceil_div(geometry.channels, 8);
  return static_cast<double>(std::max<int64_t>(items, 512 * problem.device.compute_units) * work) *
         1e-9;
}

Dispatch dispatch_depthwise(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  const Geometry geometry = geometry_of(step);
  KernelBuilder kernel = per_channel(problem, "portable/depthwise.cl");
  for (const auto& [suffix, window] : {std::pair("_Y", geometry.y), std::pair("_X", geometry.x)}) {
    kernel.define(std::string("WINDOW") + suffix, window.size);
    kernel.define(std::string("STRIDE") + suffix, window.stride);
    kernel.define(std::string("DILATION") + suffix, window.dilation);
  }
  kernel.define("TILE_Y", parameters.at("tile_y"));
  kernel.define("TILE_X", parameters.at("tile_x"));
  kernel.integer("pad_y", geometry.y.pad_before);
  kernel.integer("pad_x", geometry.x.pad_before);
  kernel.divisor("bands", ceil_div(geometry.height, parameters.at("tile_y")));

  const int width = kernel.width();
  const Weights weights(step);
  HostTensor packed({ceil_div(geometry.channels, width), geometry.taps(), width});
  for (int64_t i = 0; i < packed.size(); ++i) {
    packed.set(i, weights.at(i / width / geometry.taps() * width + i % width,
                             i / width % geometry.taps(), 0));
  }
  kernel.constant("weights", packed, step.inputs[0].type);
  add_bias(kernel, step, width);
  return over_pixels(kernel, step, parameters.at("tile_y"), parameters.at("tile_x"));
}

}  // namespace

const KernelFamily kPool{.name = "pool", .implements = is<op::Pool>, .dispatch = dispatch_pool};
const KernelFamily kResample{
    .name = "resample", .implements = is<op::Resample>, .dispatch = dispatch_resample};
const KernelFamily kDepthwise{"depthwise",     is<op::Conv>,   reject_depthwise,
                              depthwise_tiles, depthwise_cost, dispatch_depthwise};

}  // namespace clnn
