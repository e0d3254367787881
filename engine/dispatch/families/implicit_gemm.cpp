#include "engine/dispatch/families/implicit_gemm.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/base/error.h"

namespace clnn {
namespace {

// Past the bits of a window mask.
bool is_large(const Geometry& geometry) { return std::max(geometry.y.size, geometry.x.size) > 16; }

bool is_padded(const op::Window& window) { return window.pad_before + window.pad_after > 0; }

Step as_halves(const Step& step) {
  return multiplies_integers(step) ? with_packed_input(step, DataType::f16) : step;
}

// Of a finite half. A cast is a slow library call on x86.
float from_half(uint16_t bits) {
  return std::bit_cast<float>((bits & 0x8000U) << 16 | (bits & 0x7FFFU) << 13) * 0x1p112F;
}

// The sums are of the weights as they are rounded, or a row's mean would not cancel.
void add_row_norm(KernelBuilder& kernel, const Gemm& gemm, std::span<const std::byte> halves,
                  float epsilon) {
  const int64_t depth = gemm.geometry.depth();
  HostTensor totals({gemm.channel_tiles() * gemm.tile_channels});
  for (int64_t channel = 0; channel < gemm.geometry.channels; ++channel) {
    double total = 0;
    for (int64_t k = channel * depth; k < (channel + 1) * depth; ++k) {
      uint16_t bits = 0;
      std::memcpy(&bits, &halves[2 * k], sizeof bits);
      total += from_half(bits);
    }
    totals.set(channel, total);
  }
  kernel.constant("weight_totals", totals, DataType::f32);
  kernel.real("epsilon", epsilon);
  kernel.real("depth_share", 1 / static_cast<float>(depth));
}

// Whether a lane can take so many channels at once, in the output and in the epilogue's operands.
bool has_whole_vectors(const Step& step, int width) {
  const size_t axis = channel_axis(step.op, step.output.shape.size());
  return is_aligned(step.output, axis, width) && step.output.shape[axis] % width == 0 &&
         std::all_of(step.inputs.begin() + kFirstEpilogueInput, step.inputs.end(),
                     [&](const TensorView& view) { return is_aligned(view, axis, width); });
}

}  // namespace

std::string_view reject_implicit_gemm(const Problem& problem) {
  return problem.target.has(MatrixUnit::Instruction::mma_sync) ? reject_layer_shape(problem)
                                                               : "needs tensor cores";
}

std::string_view reject_layer_shape(const Problem& problem) {
  const Geometry geometry = geometry_of(problem.step);
  if (problem.step.inputs[0].type == DataType::f32) return "reads FP16 and INT8 only";
  if (is_large(geometry) && (is_padded(geometry.y) || is_padded(geometry.x)))
    return "takes padded windows up to 16 x 16";
  // Small groups come in bundles, as every tile has a multiple of 16 channels.
  const bool bundles = geometry.depth() > 1 && geometry.depth() == geometry.group_channels() &&
                       kChannelAlignment % geometry.depth() == 0 &&
                       geometry.channels % kChannelAlignment == 0;
  if (geometry.groups > 1 && geometry.depth() % kChannelAlignment != 0 && !bundles)
    return "needs groups that start at whole chunks of 8 channels";
  return {};
}

Gemm::Gemm(const Step& step, int tile_channels)
    : geometry(geometry_of(step)), tile_channels(tile_channels) {
  if (is<op::SeparableConv>(step.op)) geometry.y = geometry.x = {};
  // Weights of zero cancel any bytes past the last channel.
  if (multiplies_integers(step))
    geometry.in_channels = round_up(geometry.in_channels, kByteAlignment) / 2;
  for (int64_t first = 0; geometry.groups > 1 && first < geometry.channels;
       first += tile_channels) {
    const int64_t last = std::min(first + tile_channels, geometry.channels) - 1;
    tile_groups = std::max(
        tile_groups, last / geometry.group_channels() - first / geometry.group_channels() + 1);
  }
}

int64_t Gemm::first_group(int64_t tile) const {
  return std::min(tile * tile_channels / geometry.group_channels(), geometry.groups - tile_groups);
}

GemmWeights::GemmWeights(const Step& step, const Gemm& gemm, int width)
    : step_(step), gemm_(gemm), width_(width) {
  if (multiplies_integers(step)) {
    integers_.emplace(step);
  } else {
    halves_ = step.inputs[1].constant->to_bytes(DataType::f16);
  }
}

void GemmWeights::add_to(KernelBuilder& kernel, ConstantArgument packed) const {
  if (integers_) {
    integers_->add_scales(kernel, gemm_.tile_channels);
  } else {
    add_bias(kernel, step_, gemm_.tile_channels);
  }
  if (const std::optional<float> epsilon = norm_epsilon_of(step_))
    add_row_norm(kernel, gemm_, halves_, *epsilon);
  kernel.constant("weights", std::move(packed), DataType::f16);
}

void GemmWeights::read(int64_t tile, int column, int64_t tap, int64_t first, int count,
                       std::byte* to) const {
  // The inverse of LANE_CHANNEL.
  const int span = 4 * width_;
  const int64_t channel = tile * gemm_.tile_channels + column / span * span +
                          column % 8 / 2 * width_ + column % span / 8 * 2 + column % 2;
  if (integers_) return integers_->read(channel, tap, 2 * first, 2 * int64_t{count}, to);
  if (gemm_.geometry.groups > 1) {
    first -= (channel / gemm_.geometry.group_channels() - gemm_.first_group(tile)) *
             gemm_.geometry.depth();
  }
  const int64_t depth = step_.inputs[1].shape[1];
  const int64_t taps = gemm_.geometry.taps();
  if (channel >= gemm_.geometry.channels || tap >= taps) return;
  if (taps == 1 && first >= 0 && first + count <= depth) {
    std::memcpy(to, &halves_[2 * (channel * depth + first)], 2 * static_cast<size_t>(count));
    return;
  }
  for (int64_t k = std::max<int64_t>(first, 0); k < std::min(first + count, depth); ++k)
    std::memcpy(to + 2 * (k - first), &halves_[2 * ((channel * depth + k) * taps + tap)], 2);
}

int warp_vector_width(const Problem& problem, int warp_channels) {
  // Single elements are best stored with neighbouring lanes on neighbouring channels.
  const TensorView& output = problem.step.output;
  if (!is_aligned(output, channel_axis(problem.step.op, output.shape.size()), 4)) return 2;
  if (output.quantization && warp_channels % 64 == 0 && !is<op::SeparableConv>(problem.step.op) &&
      has_whole_vectors(problem.step, 16))
    return 16;
  return warp_channels % 32 == 0 ? 8 : 4;
}

bool has_unaligned_rows(const Problem& problem) {
  const TensorView& output = problem.step.output;
  const size_t axis = channel_axis(problem.step.op, output.shape.size());
  return warp_vector_width(problem, 16) == 2 && output.strides[axis] == 1 &&
         output.shape[axis] >= 16;
}

bool has_residual(const Step& step) {
  return step.inputs.size() > kFirstEpilogueInput && !step.inputs.back().constant;
}

void add_implicit_gemm(KernelBuilder& kernel, const Step& step, const Gemm& gemm, int tile_rows,
                       int64_t steps) {
  const Geometry& geometry = gemm.geometry;
  const Step halves = as_halves(step);
  add_rows(kernel, halves);
  kernel.define("NORMALIZES", norm_epsilon_of(step).has_value());
  const std::optional<Quantization>& grid = step.inputs[0].quantization;
  if (grid && grid->zero_point != 0 && (is_padded(geometry.y) || is_padded(geometry.x)))
    kernel.define("FILLS_PADDING", 1);
  kernel.include("gpu/implicit_gemm.h");
  const Target& target = kernel.target();
  if (target.inline_ptx) {
    kernel.include("nvidia/row_norm.h");
    kernel.include("nvidia/warp_tiles.h");
  }
  if (!target.inline_ptx || !target.multiprocessor.copies_asynchronously)
    kernel.define("WHOLE_CHUNKS", gemm.channels_read() % kChannelAlignment == 0);
  if (has_residual(step))
    kernel.define("OPERAND_RUN", 64 / static_cast<int64_t>(size_of(step.inputs.back().type)));
  if (std::any_of(step.inputs.begin() + kFirstEpilogueInput, step.inputs.end(),
                  [](const TensorView& view) { return view.constant != nullptr; }))
    kernel.define("SCALES_CHANNELS", 1);
  kernel.define("LARGE_WINDOW", is_large(geometry));
  kernel.define("POINTWISE", geometry.is_pointwise());
  kernel.define("DILATED", geometry.y.dilation * geometry.x.dilation > 1);
  kernel.define("TILE_ROWS", tile_rows);
  kernel.define("TILE_CHANNELS", gemm.tile_channels);
  kernel.integer("depth", gemm.channels_read());
  kernel.integer("steps", steps);
  kernel.divisor("channel_tiles", gemm.channel_tiles());
  kernel.divisor("group_channels", geometry.group_channels());
  kernel.integer("group_depth", geometry.depth());
  kernel.integer("last_first_group", geometry.groups - gemm.tile_groups);
  if (geometry.is_pointwise()) return;

  const int64_t pixel_stride = row_stride(halves.inputs[0], 1).value();
  add_windows(kernel, geometry);
  kernel.divisor("tap_chunks", gemm.tap_depth() / 8);
  kernel.divisor("taps_across", geometry.x.size);
  kernel.integer("tap_step_y", geometry.y.dilation * geometry.in_width * pixel_stride);
  kernel.integer("tap_step_x", geometry.x.dilation * pixel_stride);
}

void add_chunk_table(KernelBuilder& kernel, const Step& step, const Gemm& gemm, int64_t count) {
  const Geometry& geometry = gemm.geometry;
  if (geometry.is_pointwise()) return;
  const int64_t pixel_stride = row_stride(as_halves(step).inputs[0], 1).value();
  Shape table;
  for (int64_t chunk = 0; chunk < count; ++chunk) {
    const int64_t tap_y = 8 * chunk / gemm.tap_depth() / geometry.x.size;
    const int64_t tap_x = 8 * chunk / gemm.tap_depth() % geometry.x.size;
    if (tap_y >= geometry.y.size) {
      table.insert(table.end(), {0, -1});
      continue;
    }
    const int64_t pixel =
        tap_y * geometry.y.dilation * geometry.in_width + tap_x * geometry.x.dilation;
    table.push_back(pixel * pixel_stride + 8 * chunk % gemm.tap_depth());
    table.push_back(is_large(geometry) ? 0
                                       : static_cast<int32_t>(1U << tap_y | 1U << (16 + tap_x)));
  }
  kernel.define("TABLED_CHUNKS", 1);
  kernel.constant("chunks", HostTensor::of_integers({count, 2}, std::move(table)), DataType::i32);
}

// For each 16 of depth by 16 channels, a lane holds 8 halves: two products' B fragments.
void add_weight_fragments(KernelBuilder& kernel, const Step& step, const Gemm& gemm, int64_t depth,
                          DepthOrder order) {
  const GemmWeights weights(step, gemm, kernel.width());
  const Shape shape{gemm.channel_tiles(), depth / 16, gemm.tile_channels / 16, 256};
  ConstantArgument packed(2 * element_count(shape));
  std::byte* next = packed.data();
  const int64_t tap_depth = gemm.tap_depth();
  for_each_index(with_extent(shape, 3, 1), [&](const Shape& at) {
    for (int pair = 0; pair < 128; ++pair, next += 4) {
      const int quad_lane = pair / 4 % 4;
      const int64_t k = order == DepthOrder::chunk_per_lane
                            ? at[1] / 2 * 32 + 8 * quad_lane + at[1] % 2 * 4 + pair % 2 * 2
                            : 16 * at[1] + pair % 2 * 8 + 2 * quad_lane;
      const int column = 16 * static_cast<int>(at[2]) + pair / 2 % 2 * 8 + pair / 16;
      weights.read(at[0], column, k / tap_depth, k % tap_depth, 2, next);
    }
  });
  weights.add_to(kernel, std::move(packed));
}

void define_warpgroup_product(KernelBuilder& kernel, int64_t columns, FirstOperand first,
                              const std::string& prefix) {
  const int64_t sums = columns / 2;
  const bool bytes = first == FirstOperand::local_bytes;
  std::string names;
  std::string operands;
  for (int i = 0; i < sums; ++i) {
    names += fmt::format("{}%{}", i > 0 ? ", " : "", i);
    operands += fmt::format("{}\"+{}\"(s[{}])", i > 0 ? ", " : "", bytes ? 'r' : 'f', i);
  }
  const std::string matrices = first != FirstOperand::registers
                                   ? fmt::format("%{}, %{}", sums, sums + 1)
                                   : fmt::format("{{%{}, %{}, %{}, %{}}}, %{}", sums, sums + 1,
                                                 sums + 2, sums + 3, sums + 4);
  kernel.define_text(prefix + "PRODUCT_SHAPE",
                     fmt::format("\"m64n{}k{}\"", columns, bytes ? 32 : 16));
  kernel.define_text(prefix + "SUM_NAMES", '"' + names + '"');
  kernel.define_text(prefix + "SUM_OPERANDS(s)", operands);
  kernel.define_text(prefix + "MATRIX_NAMES", '"' + matrices + '"');
}

Dispatch over_tiles(KernelBuilder& kernel, const Gemm& gemm, int warps, int tile_rows,
                    int64_t sample_rows) {
  return kernel.finish(32 * warps, [=, across = gemm.channel_tiles()](int samples) {
    return ceil_div(samples * sample_rows, tile_rows) * across;
  });
}

}  // namespace clnn
