#pragma once

#include "engine/dispatch/families/all.h"
#include "engine/dispatch/integer_layer.h"
#include "engine/dispatch/layer_geometry.h"

// The host's side of kernels/gpu/implicit_gemm.h.

namespace clnn {

// For any matrix unit, and for tensor cores.
std::string_view reject_layer_shape(const Problem& problem);
std::string_view reject_implicit_gemm(const Problem& problem);

// A step as a matrix product, cut into tiles of `tile_channels` columns. The depth counts halves,
// and an integer layer has two bytes in place of each.
struct Gemm {
  Gemm(const Step& step, int tile_channels);

  int64_t channel_tiles() const { return ceil_div(geometry.channels, tile_channels); }
  // Of one tap, and of the whole product. Both are padded to whole chunks of 8.
  int64_t tap_depth() const { return round_up(channels_read(), kChannelAlignment); }
  int64_t depth() const { return geometry.taps() * tap_depth(); }
  // A tile reads `tile_groups` groups of a grouped convolution, from this one on.
  int64_t first_group(int64_t tile) const;
  int64_t channels_read() const { return tile_groups * geometry.depth(); }

  // For a separable convolution, of its pointwise half.
  Geometry geometry;
  int tile_channels = 0;
  int64_t tile_groups = 1;
};

// The weights of a Gemm, by the columns of products; zero wherever a column reads nothing.
class GemmWeights {
 public:
  // The `width` with which each column is the channel of its number.
  static constexpr int kInOrder = 2;

  // `width` is that of the kernel's VALUE.
  GemmWeights(const Step& step, const Gemm& gemm, int width);
  // Fills in `count` halves at `to`, which start as zeros, for the channels from `first` on among
  // those that the tile reads.
  void read(int64_t tile, int column, int64_t tap, int64_t first, int count, std::byte* to) const;
  // Adds `weights`, and what the epilogue needs to finish a sum.
  void add_to(KernelBuilder& kernel, ConstantArgument packed) const;

 private:
  const Step& step_;
  const Gemm& gemm_;
  int width_;
  std::optional<IntegerLayer> integers_;
  std::vector<std::byte> halves_;  // Otherwise, in the order of the layer's weights.
};

// The VALUE width for a warp that holds so many channels.
int warp_vector_width(const Problem& problem, int warp_channels);
// Whether the output has long runs of channels that vectors cannot be stored to.
bool has_unaligned_rows(const Problem& problem);

// Whether the epilogue's last operand is a tensor of the network's.
bool has_residual(const Step& step);

// Adds the tensors, the windows and `steps`.
void add_implicit_gemm(KernelBuilder& kernel, const Step& step, const Gemm& gemm, int tile_rows,
                       int64_t steps);
// Adds what CHUNK looks up, for so many chunks. Without it, CHUNK computes.
void add_chunk_table(KernelBuilder& kernel, const Step& step, const Gemm& gemm, int64_t count);

// Which halves of the depth a lane's fragments hold.
enum class DepthOrder {
  as_instruction,  // 2 of each 8, as mma.m16n8k16 has it.
  chunk_per_lane,  // 8 of each 32.
};
// Adds `weights` as mma.sync's fragments, padded to `depth`.
void add_weight_fragments(KernelBuilder& kernel, const Step& step, const Gemm& gemm, int64_t depth,
                          DepthOrder order);

enum class FirstOperand { local_memory, local_bytes, registers };
// What kernels/nvidia/ptx_warpgroup.h needs to spell a product with so many columns.
void define_warpgroup_product(KernelBuilder& kernel, int64_t columns, FirstOperand first,
                              const std::string& prefix = "");

// `sample_rows` counts the rows that are computed and dropped too.
Dispatch over_tiles(KernelBuilder& kernel, const Gemm& gemm, int warps, int tile_rows,
                    int64_t sample_rows);

}  // namespace clnn
