#include "engine/dispatch/families/all.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

// A vector must not straddle two groups.
int width_of(const Geometry& geometry) {
  return geometry.groups == 1 || geometry.group_channels() % 4 == 0 ? 4 : 1;
}

std::string_view rejection(const Problem& problem) {
  return norm_epsilon_of(problem.step) ? "does not normalise its rows" : "";
}

std::vector<Parameters> configurations(const Problem& /*problem*/) {
  return {{{"tile_rows", 4}, {"tile_vectors", 2}},
          {{"tile_rows", 4}, {"tile_vectors", 1}},
          {{"tile_rows", 1}, {"tile_vectors", 1}}};
}

// Above that of every tuned family, which count microseconds. Among its own tiles, the largest wins
// that still fills the device.
double cost(const Problem& problem, const Parameters& parameters) {
  constexpr double kLastResort = 1e9;
  const Geometry geometry = geometry_of(problem.step);
  const int rows = parameters.at("tile_rows");
  const int vectors = parameters.at("tile_vectors");
  const int64_t items = problem.batch * ceil_div(geometry.rows(), rows) * geometry.groups *
                        ceil_div(geometry.group_channels(), vectors * width_of(geometry));
  const int64_t least = problem.target.is_cpu ? 1 : 128 * problem.target.compute_units;
  return kLastResort *
         static_cast<double>(std::max(items, least) * (rows * vectors + rows + 4 * vectors));
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  const Geometry geometry = geometry_of(step);
  KernelBuilder kernel(problem.target, "portable/conv_direct.cl", width_of(geometry));
  const int64_t tile_channels = parameters.at("tile_vectors") * kernel.width();
  const int64_t group_tiles = ceil_div(geometry.group_channels(), tile_channels);
  kernel.define("TILE_ROWS", parameters.at("tile_rows"));
  kernel.define("TILE_VECTORS", parameters.at("tile_vectors"));
  kernel.define("VECTOR_DEPTH", geometry.depth() % kernel.width() == 0);
  add_rows(kernel, step);
  add_windows(kernel, geometry);
  kernel.integer("depth", geometry.depth());
  kernel.integer("group_channels", geometry.group_channels());
  kernel.divisor("group_tiles", group_tiles);

  const Weights weights(step);
  const Shape shape{geometry.groups, geometry.taps(), geometry.depth(),
                    group_tiles * tile_channels};
  HostTensor packed(shape);
  int64_t row = 0;
  for_each_index(with_extent(shape, 3, 1), [&](const Shape& at) {
    for (int64_t i = 0; i < geometry.group_channels(); ++i) {
      packed.set(row + i, weights.at(at[0] * geometry.group_channels() + i, at[1], at[2]));
    }
    row += shape[3];
  });
  kernel.constant("weights", packed,
                  step.inputs[0].type == DataType::f16 ? DataType::f16 : DataType::f32);
  add_bias(kernel, step, tile_channels, geometry.groups);
  return kernel.over_items(ceil_div(geometry.rows(), parameters.at("tile_rows")),
                           geometry.groups * group_tiles);
}

}  // namespace

const KernelFamily kConvDirect{.name = "conv_direct",
                               .implements = is<op::Conv, op::Dense>,
                               .rejection = rejection,
                               .configurations = configurations,
                               .cost = cost,
                               .dispatch = dispatch,
                               .takes_any_group_size = true};

}  // namespace clnn
