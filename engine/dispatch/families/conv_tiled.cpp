#include <algorithm>

#include "engine/base/error.h"
#include "engine/dispatch/families/all.h"
#include "engine/dispatch/integer_layer.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

constexpr int kWidth = 4;
constexpr int kItemChannels = 8;
constexpr int kTileDepth = 16;
constexpr int kUsualGroup = 128;

struct Tile {
  int rows;
  int channels;
  int item_rows;
  bool half_products = false;

  static Tile of(const Parameters& parameters) {
    return {parameters.at("tile_rows"), parameters.at("tile_channels"), parameters.at("item_rows"),
            parameters.contains("half_products")};
  }
  Parameters parameters() const {
    Parameters all{{"tile_rows", rows}, {"tile_channels", channels}, {"item_rows", item_rows}};
    if (half_products) all["half_products"] = 1;
    return all;
  }
  int group_size() const { return rows / item_rows * channels / kItemChannels; }
  // The gap puts the four chunks of a pixel in different banks.
  int chunk_stride() const { return rows + 2; }

  // The sums, the operands, and the values and addresses of each row that an item fetches.
  int registers() const {
    const int fetched_rows = rows * kTileDepth / kWidth / group_size();
    return item_rows * kItemChannels * (half_products ? 3 : 2) / 2 + 16 + 8 * fetched_rows;
  }
  bool fits(const Target& target) const {
    return registers() <= target.item_registers && group_size() <= target.max_group_size &&
           sizeof(float) * kTileDepth * (chunk_stride() + channels) <= target.local_memory_bytes;
  }
};

// An integer layer has four bytes in place of each float of its depth.
Geometry word_geometry(const Step& step) {
  Geometry geometry = geometry_of(step);
  if (multiplies_integers(step))
    geometry.in_channels = round_up(geometry.in_channels, kByteAlignment) / 4;
  return geometry;
}

// The depth of one tap, in whole vectors.
int64_t tap_depth(const Geometry& geometry) { return round_up(geometry.depth(), kWidth); }

int64_t steps_of(const Geometry& geometry) {
  return ceil_div(geometry.taps() * tap_depth(geometry), kTileDepth);
}

std::string_view rejection(const Problem& problem) {
  const Geometry geometry = geometry_of(problem.step);
  const TensorView& input = problem.step.inputs[0];
  if (problem.target.is_cpu) return "is for GPUs";
  if (problem.target.inline_ptx && input.type != DataType::f32 &&
      !problem.target.refused_kernels.contains(kConvMma.name))
    return "leaves FP16 and INT8 to the tensor cores";
  if (problem.target.max_group_size < kUsualGroup) return "needs groups of 128 work-items";
  if (geometry.group_channels() < kItemChannels) return "would leave most of its tile empty";
  const bool splits_vectors = geometry.groups > 1 && (geometry.depth() % kWidth != 0 ||
                                                      geometry.group_channels() % kWidth != 0);
  if (splits_vectors ||
      !is_aligned(input, channel_axis(problem.step.op, input.shape.size()), kWidth))
    return "needs rows and groups that start at whole vectors of 4 channels";
  return {};
}

// Every tile is a multiple of 16 work-items high, so that a subgroup shares its channels.
std::vector<Parameters> configurations(const Problem& problem) {
  constexpr Tile kTiles[] = {{128, 128, 8}, {128, 64, 8}, {64, 128, 4}, {64, 64, 4},
                             {128, 32, 4},  {32, 64, 2},  {64, 32, 2},  {64, 16, 2}};
  std::vector<Parameters> all;
  // A step's sum in halves is about as exact as a result that is stored in them.
  const bool may_round = problem.target.packs_halves &&
                         problem.step.inputs[0].type == DataType::f16 &&
                         problem.step.output.type == DataType::f16;
  for (Tile tile : kTiles) {
    // Without the instruction, Xe-LP's compiler spills the bytes that it unpacks.
    const int unpacked = multiplies_integers(problem.step) ? 1 : 0;
    if (tile.fits(problem.target) && tile.registers() + unpacked <= problem.target.item_registers)
      all.push_back(tile.parameters());
    tile.half_products = true;
    if (may_round && tile.fits(problem.target)) all.push_back(tile.parameters());
  }
  return all;
}

// In instructions of the busiest compute unit. The constants are fitted to the timings of YOLOX,
// YOLOv8 and ResNet on an H100, in OpenCL and GLES, where the choice is within 5% of the best tile.
double cost(const Problem& problem, const Parameters& parameters) {
  constexpr int kPerFetchedValue = 16;
  constexpr int kItemsThatHideLatency = 256;
  const Geometry geometry = word_geometry(problem.step);
  const Tile tile = Tile::of(parameters);
  const int64_t groups = ceil_div(problem.batch * geometry.rows(), tile.rows) * geometry.groups *
                         ceil_div(geometry.group_channels(), tile.channels);
  const int64_t items = ceil_div(groups, problem.target.compute_units) * tile.group_size();
  const int per_step =
      (tile.half_products ? kTileDepth / 2 + 2 : kTileDepth) *
          (tile.item_rows * kItemChannels + tile.item_rows + kItemChannels) +
      kTileDepth * (tile.rows + tile.channels) * kPerFetchedValue / tile.group_size();
  // More sums leave fewer groups on a unit, whose work would overlap with these stores.
  const int to_finish = 32 * tile.item_rows * tile.item_rows;
  return static_cast<double>((items + kItemsThatHideLatency) *
                             (steps_of(geometry) * per_step + to_finish));
}

HostTensor pack_weights(const Step& step, const Geometry& geometry, int tile_channels) {
  const Weights weights(step);
  const int64_t group_channels = geometry.group_channels();
  const int64_t depth = tap_depth(geometry);
  const Shape shape{geometry.groups, ceil_div(group_channels, tile_channels),
                    steps_of(geometry) * kTileDepth, tile_channels};
  std::vector<float> packed(element_count(shape));
  float* next = packed.data();
  for_each_index(with_extent(shape, 3, 1), [&](const Shape& at) {
    const int64_t first = at[1] * tile_channels;
    for (int64_t i = 0; i < std::min<int64_t>(tile_channels, group_channels - first); ++i)
      next[i] = weights.at(at[0] * group_channels + first + i, at[2] / depth, at[2] % depth);
    next += tile_channels;
  });
  return HostTensor::of_reals(shape, std::move(packed));
}

const char* macro_of(IntegerDot dot) {
  switch (dot) {
    case IntegerDot::arm: return "DOT_ARM";
    case IntegerDot::sdot4: return "DOT_SDOT4";
    case IntegerDot::sudot4: return "DOT_SUDOT4";
    case IntegerDot::dp4a: return "DOT_DP4A";
    default: return "DOT_KHR";
  }
}

void add_integer_weights(KernelBuilder& kernel, const Step& step, int tile_channels) {
  const IntegerLayer layer(step);
  const Geometry geometry = word_geometry(step);
  const Shape shape{ceil_div(geometry.channels, tile_channels), steps_of(geometry) * kTileDepth, 1};
  ConstantArgument packed(4 * element_count(shape) * tile_channels);
  std::byte* next = packed.data();
  for_each_index(shape, [&](const Shape& at) {
    for (int i = 0; i < tile_channels; ++i, next += 4) {
      layer.read(at[0] * tile_channels + i, at[1] / geometry.depth(),
                 4 * (at[1] % geometry.depth()), 4, next);
    }
  });
  kernel.constant("weights", std::move(packed), DataType::f32);
  // Several vendors multiply only bytes of one kind.
  layer.add_scales(kernel, tile_channels, /*input_shift=*/128);
  kernel.define(macro_of(kernel.target().integer_dot), 1);
  kernel.include("gpu/integer_dot.h");
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  const Geometry geometry = word_geometry(step);
  const Tile tile = Tile::of(parameters);
  const int64_t group_tiles = ceil_div(geometry.group_channels(), tile.channels);
  const int64_t channel_tiles = geometry.groups * group_tiles;

  KernelBuilder kernel(problem.target, "gpu/conv_tiled.cl", kWidth);
  kernel.define("TILE_ROWS", tile.rows);
  kernel.define("TILE_CHANNELS", tile.channels);
  kernel.define("ITEM_ROWS", tile.item_rows);
  kernel.define("SPARE_REGISTERS", 2 * tile.registers() <= problem.target.item_registers);
  kernel.define("RAGGED_DEPTH", geometry.depth() % kWidth != 0);
  kernel.define("CHUNK_STRIDE", tile.chunk_stride());
  if (tile.half_products) {
    kernel.define("HALF_PRODUCTS", 1);
    kernel.include("gpu/packed_halves.h");
  }
  const char* staged = tile.half_products ? "HALF4" : "VALUE";
  kernel.shared_array(staged, "step_inputs", kTileDepth / kWidth * tile.chunk_stride());
  kernel.shared_array(staged, "step_weights", kTileDepth * tile.channels / kWidth);
  add_rows(kernel, multiplies_integers(step) ? with_packed_input(step, DataType::f32) : step);
  add_windows(kernel, geometry);
  kernel.integer("depth", geometry.depth());
  kernel.integer("steps", steps_of(geometry));
  kernel.integer("group_channels", geometry.group_channels());
  kernel.divisor("group_tiles", group_tiles);
  kernel.divisor("channel_tiles", channel_tiles);
  kernel.divisor("tap_chunks", tap_depth(geometry) / kWidth);
  kernel.divisor("taps_across", geometry.x.size);
  if (multiplies_integers(step)) {
    add_integer_weights(kernel, step, tile.channels);
  } else {
    kernel.constant("weights", pack_weights(step, geometry, tile.channels), step.inputs[0].type);
    add_bias(kernel, step, tile.channels, geometry.groups);
  }
  return kernel.finish(tile.group_size(), [=, rows = geometry.rows()](int samples) {
    return ceil_div(samples * rows, tile.rows) * channel_tiles;
  });
}

}  // namespace

const KernelFamily kConvTiled{
    "conv_tiled", is<op::Conv, op::Dense>, rejection, configurations, cost, dispatch};

}  // namespace clnn
