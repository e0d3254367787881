// A convolution or dense layer as a matrix product, for GPUs without tensor cores. A group makes
// TILE_ROWS output pixels by TILE_CHANNELS channels, and a work-item keeps ITEM_ROWS by 8 of those
// sums in registers, as floats. Each step passes TILE_DEPTH of the depth through local memory. The
// depth runs through the taps, each in chunks of 4 channels. Weights are [tile][depth][channel],
// padded with zeros.

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_CHANNELS / 8)
#define TILE_VECTORS (TILE_CHANNELS / 4)
#define STEP_VECTORS (TILE_DEPTH * TILE_VECTORS)
#define ITEM_CHUNKS (TILE_DEPTH / 4 * TILE_ROWS / GROUP_SIZE)
#define ITEM_INPUTS PASTE(float, ITEM_ROWS)

// On Intel's GPUs an operand can come from another lane's register at no cost. So there the 16
// lanes of a subgroup take the same channels, and read one weight each. Elsewhere that would cost
// an instruction a weight; neighbours take neighbouring channels, and read all of their own.
#if defined(cl_intel_subgroups) && defined(cl_intel_required_subgroup_size)
#define SHARES_WEIGHTS 1
#define ITEM (16 * get_sub_group_id() + get_sub_group_local_id())
#define ITEM_DOWN (ITEM % ITEMS_DOWN)
#define ITEM_VECTOR(v) (ITEM / ITEMS_DOWN * 2 + (v))
#define FROM_LANES(x, first)                                                 \
  (float4)(sub_group_broadcast(x, first), sub_group_broadcast(x, first + 1), \
           sub_group_broadcast(x, first + 2), sub_group_broadcast(x, first + 3))
#define SUBGROUP_SIZE __attribute__((intel_reqd_sub_group_size(16)))
#else
#define SHARES_WEIGHTS 0
#define ITEM ((uint)LOCAL_ID)
#define ITEM_DOWN (ITEM / ITEMS_ACROSS)
#define ITEM_VECTOR(v) (ITEM % ITEMS_ACROSS + ITEMS_ACROSS * (v))
#define SUBGROUP_SIZE
#endif

// The sums are scalars, as Intel's compiler keeps two copies of a vector that a loop carries.
FUNCTION void accumulate(float* sums, ITEM_INPUTS inputs, float4 low, float4 high) {
  const union {
    ITEM_INPUTS vector;
    float rows[ITEM_ROWS];
  } both = {inputs};
  UNROLL for (int i = 0; i < 8 * ITEM_ROWS; ++i) {
    sums[i] += both.rows[i / 8] * lane_of(i % 8 < 4 ? low : high, i % 4);
  }
}

SUBGROUP_SIZE
KERNEL {
  // step_inputs is [depth][row], and step_weights [depth][channel].
  SHARED_ARRAYS
  const int tile = modulo_channel_tiles(GROUP_ID);
  const int group = over_group_tiles(tile);
  const int first_row = over_channel_tiles(GROUP_ID) * TILE_ROWS;
  const int end_row = samples * dst_rows;

  // Each work-item fetches for one pixel.
  const int fetched_row = min(first_row + (int)(ITEM % TILE_ROWS), end_row - 1);
  const int line = over_out_width(fetched_row);
  const int image_at = src_row(over_out_height(line) * in_height * in_width) + group * depth;
  const int top = modulo_out_height(line) * stride_y - pad_y;
  const int left = modulo_out_width(fetched_row) * stride_x - pad_x;

  float sums[8 * ITEM_ROWS] = {0.0f};
  for (int step = 0; step < steps; ++step) {
    // This is ITEM. If Intel's compiler could tell, it would keep every address below in a register
    // through the loop, and spill.
    const uint item = ITEM + (step >> 30);
    UNROLL for (int i = 0; i < ITEM_CHUNKS; ++i) {
      const int in_step = item / TILE_ROWS * ITEM_CHUNKS + i;
      const int chunk = step * (TILE_DEPTH / 4) + in_step;
      const int tap = over_tap_chunks(chunk);
      const int channel = 4 * (chunk - tap * tap_chunks);
      const int tap_y = over_taps_across(tap);
      const int y = top + tap_y * dilation_y;
      const int x = left + (tap - tap_y * taps_across) * dilation_x;
      float4 values = 0.0f;
      if (tap_y < window_y && uint_less(y, in_height) && uint_less(x, in_width)) {
        values = load_vector_src(image_at + (y * in_width + x) * src_row_stride + channel);
      }
      // The padding of a row may hold NaN, which a weight of zero does not cancel.
      volatile local float* to =
          (volatile local float*)step_inputs + 4 * in_step * TILE_ROWS + item % TILE_ROWS;
      UNROLL for (int lane = 0; lane < 4; ++lane) {
        to[lane * TILE_ROWS] = channel + lane < depth ? lane_of(values, lane) : 0.0f;
      }
    }
    UNROLL for (int first = 0; first < STEP_VECTORS; first += GROUP_SIZE) {
      const int at = first + item;
      if (STEP_VECTORS % GROUP_SIZE == 0 || at < STEP_VECTORS) {
        step_weights[at] = load_vector_weights(4 * ((tile * steps + step) * STEP_VECTORS + at));
      }
    }
    BARRIER;

    // With a constant bound, Intel's compiler unrolls the loop, keeps every address in a register,
    // and spills.
    const int step_depth =
        min(TILE_DEPTH, 4 * window_y * window_x * tap_chunks - step * TILE_DEPTH);
#if SHARES_WEIGHTS
    const uint lane = get_sub_group_local_id();
    volatile local float* lane_weights = (volatile local float*)step_weights +
                                         lane / 8 * TILE_CHANNELS + 4 * ITEM_VECTOR(0) + lane % 8;
    for (int k = 0; k < step_depth; k += 2) {
      const float weight = lane_weights[k * TILE_CHANNELS];
      accumulate(sums, step_inputs[k * ITEMS_DOWN + ITEM_DOWN], FROM_LANES(weight, 0),
                 FROM_LANES(weight, 4));
      accumulate(sums, step_inputs[(k + 1) * ITEMS_DOWN + ITEM_DOWN], FROM_LANES(weight, 8),
                 FROM_LANES(weight, 12));
    }
#else
    for (int first = 0; first < step_depth; first += 4) {
      UNROLL for (int i = 0; i < 4; ++i) {
        const int k = first + i;
        accumulate(sums, step_inputs[k * ITEMS_DOWN + ITEM_DOWN],
                   step_weights[k * TILE_VECTORS + ITEM_VECTOR(0)],
                   step_weights[k * TILE_VECTORS + ITEM_VECTOR(1)]);
      }
    }
#endif
    BARRIER;
  }

  UNROLL for (int i = 0; i < 2 * ITEM_ROWS; ++i) {
    const int row = first_row + ITEM_DOWN * ITEM_ROWS + i / 2;
    const int in_group = modulo_group_tiles(tile) * TILE_CHANNELS + 4 * ITEM_VECTOR(i % 2);
    if (row < end_row && in_group < group_channels) {
      const float4 sum = (float4)(sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]) +
                         load_vector_bias(tile * TILE_CHANNELS + 4 * ITEM_VECTOR(i % 2));
      FINISH(row, group * group_channels + in_group, sum);
    }
  }
}
