#include <algorithm>

#include "engine/dispatch/families/all.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

constexpr int kTileChannels = 32;

struct Tile {
  int lines;
  int run;
  int runs;  // Along a line.

  static Tile of(const Parameters& parameters) {
    return {parameters.at("tile_y"), parameters.at("run"), parameters.at("runs")};
  }
  int columns() const { return run * runs; }
  int group_size() const { return lines * runs * kTileChannels / 2; }
  int64_t staged_bytes(const Geometry& geometry) const {
    const int64_t patch = ((lines - 1) * geometry.y.stride + geometry.y.span()) *
                          ((columns() - 1) * geometry.x.stride + geometry.x.span() + 1);
    return kTileChannels * (2 * patch + 4 * geometry.taps());
  }
  int64_t sample_groups(const Geometry& geometry) const {
    return geometry.images * ceil_div(geometry.height, lines) *
           ceil_div(geometry.width, columns()) * ceil_div(geometry.channels, kTileChannels);
  }
};

std::vector<Parameters> configurations(const Problem& problem) {
  const int64_t most_bytes =
      std::min<int64_t>(96 << 10, static_cast<int64_t>(problem.target.staging_bytes));
  constexpr Tile kTiles[] = {{4, 2, 2}, {4, 4, 2}, {4, 7, 1}, {14, 7, 1}, {14, 14, 1}, {8, 16, 1}};
  std::vector<Parameters> all;
  for (const Tile& tile : kTiles) {
    if (tile.staged_bytes(geometry_of(problem.step)) <= most_bytes)
      all.push_back({{"tile_y", tile.lines}, {"run", tile.run}, {"runs", tile.runs}});
  }
  return all;
}

std::string_view rejection(const Problem& problem) {
  const Step& step = problem.step;
  if (!is_depthwise(step.op, step.inputs[1].shape)) return "is for depthwise layers";
  if (!problem.target.inline_ptx) return "needs inline PTX";
  if (step.inputs[0].type != DataType::f16) return "reads FP16 only";
  const Geometry geometry = geometry_of(step);
  if (geometry.x.span() > 32 || geometry.x.stride > 2 || configurations(problem).empty())
    return "has no room for a window or a stride this large";
  return {};
}

// In a multiprocessor's instructions, scaled to lie below the portable kernel's cost.
double cost(const Problem& problem, const Parameters& parameters) {
  constexpr int kItemsToHideLatency = 384;
  const Geometry geometry = geometry_of(problem.step);
  const Tile tile = Tile::of(parameters);
  const int64_t groups =
      ceil_div(problem.batch * tile.sample_groups(geometry), problem.target.compute_units);
  const int64_t inputs = tile.run * geometry.x.stride + geometry.x.size;
  const int64_t for_each_line = (2 * tile.run + 1) * geometry.x.size + 3 * inputs;
  const int64_t instructions = 150 + 8 * tile.run + geometry.y.size * for_each_line;
  return 1e-12 *
         static_cast<double>(instructions * (groups * tile.group_size() + kItemsToHideLatency));
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  const Geometry geometry = geometry_of(step);
  const Tile tile = Tile::of(parameters);
  KernelBuilder kernel(problem.target, "nvidia/depthwise_staged.cl", 2);
  add_depthwise(kernel, geometry,
                {*step.inputs[1].constant, *step.inputs[2].constant, DataType::f32}, tile.lines,
                tile.columns());
  add_rows(kernel, step);
  kernel.define("RUN", tile.run);
  kernel.divisor("channel_tiles", ceil_div(geometry.channels, kTileChannels));
  kernel.divisor("tiles_across", ceil_div(geometry.width, tile.columns()));
  return kernel.finish(tile.group_size(), [groups = tile.sample_groups(geometry)](int samples) {
    return samples * groups;
  });
}

}  // namespace

const KernelFamily kDepthwiseStaged{"depthwise_staged", is<op::Conv>, rejection,
                                    configurations,     cost,         dispatch};

}  // namespace clnn
