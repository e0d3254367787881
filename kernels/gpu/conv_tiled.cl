// A convolution or dense layer as a matrix product on a GPU, with no tensor cores. A group makes
// TILE_ROWS output pixels by TILE_CHANNELS channels, and a work-item keeps ITEM_ROWS by 8 of those
// sums in registers, as floats. The depth runs through the taps, each in chunks of 4 channels, and
// each step passes 4 chunks through local memory. Weights are [tile][depth][channel], padded with
// zeros.

// With INTEGER_SUMS, the bits of each input and weight are four signed bytes.
#ifdef INTEGER_SUMS
#define SUM int
#define ADD_PRODUCT(sum, a, b) sum = add_dot(sum, as_uint(a), as_uint(b))
#define LOAD_INPUTS(at, inside) \
  BITS_VALUE(((inside) ? VALUE_BITS(load_vector_src(at)) : (int4)padding) ^ as_int(0x80808080u))
#define REAL_SUMS(sums, at) ((sums) * load_vector_sum_scales(at) + load_vector_bias(at))
#else
#define SUM float
#define ADD_PRODUCT(sum, a, b) sum += a * b
#define LOAD_INPUTS(at, inside) load_vector_or_zero_src(at, inside)
#define REAL_SUMS(sums, at) (sums + load_vector_bias(at))
#endif

// With HALF_PRODUCTS, each step is summed in halves, two channels to a register.
#ifdef HALF_PRODUCTS
#define STAGED to_halves
#define ADD_HALVES(k, inputs)     \
  partial[i] = add_half_products( \
      partial[i], inputs, step_weights[(4 * chunk + (k)) * TILE_VECTORS + ITEM_VECTOR(i % 2)])
#else
#define STAGED(values) (values)
#endif

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_CHANNELS / 8)
#define TILE_VECTORS (TILE_CHANNELS / 4)
#define STEP_VECTORS (16 * TILE_VECTORS)
#define FETCHED_ROWS (4 * TILE_ROWS / GROUP_SIZE)

// GLSL cannot be told to unroll a loop, and sums that a loop indexes leave the registers.
#if ITEM_ROWS == 2
#define EACH_ROW(each) each(0) each(1)
#elif ITEM_ROWS == 4
#define EACH_ROW(each) each(0) each(1) each(2) each(3)
#else
#define EACH_ROW(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#endif

// On Intel's GPUs an operand can come from another lane's register at no cost. So there the 16
// lanes of a subgroup take the same channels, and read one weight each. Elsewhere that would cost
// an instruction a weight, so each item reads all of its own. Four neighbours form a square:
// NVIDIA's local memory is twice as fast when lanes read the same vector in pairs.
#if defined(cl_intel_subgroups) && defined(cl_intel_required_subgroup_size)
#define SHARES_WEIGHTS 1
#define SUBGROUP_SIZE __attribute__((intel_reqd_sub_group_size(16)))
#define ITEM ((int)(16 * get_sub_group_id() + get_sub_group_local_id()))
#define ITEM_DOWN (ITEM & (ITEMS_DOWN - 1))
#define ITEM_VECTOR(v) ((int)((uint)ITEM / ITEMS_DOWN) * 2 + (v))
#define SHARED_WEIGHT_AT(k) \
  (((k) + (ITEM >> 3 & 1)) * TILE_CHANNELS + 4 * ITEM_VECTOR(0) + (ITEM & 7))
#define PAIR_AT(k, r) (2 * INPUTS_AT((k) / 4, r) + ((k) >> 1 & 1))
#define FOUR_LANES(x, first)                                                  \
  (HALF4)(sub_group_broadcast(x, first), sub_group_broadcast(x, (first) + 1), \
          sub_group_broadcast(x, (first) + 2), sub_group_broadcast(x, (first) + 3))
#else
#define SHARES_WEIGHTS 0
#define SUBGROUP_SIZE
#define ITEM LOCAL_ID
#define ITEM_DOWN (ITEM / (2 * ITEMS_ACROSS) * 2 + (ITEM & 1))
#define ITEM_VECTOR(v) ((ITEM >> 1 & (ITEMS_ACROSS - 1)) + ITEMS_ACROSS * (v))
#endif

// Unrolled, this loop keeps every address in a register. Chunks past the depth's end are zeros.
#if SPARE_REGISTERS
#define EACH_CHUNK(count) UNROLL for (int chunk = 0; chunk < 4; ++chunk)
#else
#define EACH_CHUNK(count) for (int chunk = 0; chunk < (count); ++chunk)
#endif
#define INPUTS_AT(chunk, r) ((chunk) * CHUNK_STRIDE + (r) * ITEMS_DOWN + ITEM_DOWN)
#define LOAD_WEIGHTS(k)                                                               \
  weights[2 * (k)] = step_weights[(4 * chunk + (k)) * TILE_VECTORS + ITEM_VECTOR(0)]; \
  weights[2 * (k) + 1] = step_weights[(4 * chunk + (k)) * TILE_VECTORS + ITEM_VECTOR(1)]
#define WEIGHT(k, channel) lane_of(weights[2 * (k) + (channel) / 4], (channel) % 4)
#define ADD(r, channel)                                                 \
  ADD_PRODUCT(sums[8 * (r) + (channel)], inputs.x, WEIGHT(0, channel)); \
  ADD_PRODUCT(sums[8 * (r) + (channel)], inputs.y, WEIGHT(1, channel)); \
  ADD_PRODUCT(sums[8 * (r) + (channel)], inputs.z, WEIGHT(2, channel)); \
  ADD_PRODUCT(sums[8 * (r) + (channel)], inputs.w, WEIGHT(3, channel));
#define ADD_ROW(r)                                                                  \
  {                                                                                 \
    VALUE inputs = step_inputs[INPUTS_AT(chunk, r)];                                \
    ADD(r, 0) ADD(r, 1) ADD(r, 2) ADD(r, 3) ADD(r, 4) ADD(r, 5) ADD(r, 6) ADD(r, 7) \
  }
#define FINISH_VECTOR(r, v)                                                                        \
  {                                                                                                \
    int row = first_row + (r) * ITEMS_DOWN + ITEM_DOWN;                                            \
    int in_group = modulo_group_tiles(tile) * TILE_CHANNELS + 4 * ITEM_VECTOR(v);                  \
    if (row < end_row && in_group < group_channels) {                                              \
      VALUE sum =                                                                                  \
          vector_of(to_float(sums[8 * (r) + 4 * (v)]), to_float(sums[8 * (r) + 4 * (v) + 1]),      \
                    to_float(sums[8 * (r) + 4 * (v) + 2]), to_float(sums[8 * (r) + 4 * (v) + 3])); \
      sum = REAL_SUMS(sum, tile * TILE_CHANNELS + 4 * ITEM_VECTOR(v));                             \
      FINISH(row, first_channel + in_group, sum)                                                   \
    }                                                                                              \
  }
#define FINISH_ROW(r) FINISH_VECTOR(r, 0) FINISH_VECTOR(r, 1)

SUBGROUP_SIZE
KERNEL {
  // step_inputs is [chunk][row], and step_weights [depth][channel].
  SHARED_ARRAYS
  int tile = modulo_channel_tiles(GROUP_ID);
  int group = over_group_tiles(tile);
  int first_row = over_channel_tiles(GROUP_ID) * TILE_ROWS;
  int end_row = samples * dst_rows;

  // Four neighbours fetch the four chunks of a pixel, which mostly lie side by side.
  int corner[FETCHED_ROWS];
  int top[FETCHED_ROWS];
  int left[FETCHED_ROWS];
  UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
    int row = min(first_row + (ITEM >> 2) + i * (GROUP_SIZE / 4), end_row - 1);
    int line = over_out_width(row);
    top[i] = modulo_out_height(line) * stride_y - pad_y;
    left[i] = modulo_out_width(row) * stride_x - pad_x;
    corner[i] = src_row(over_out_height(line) * in_height * in_width) + group * depth +
                (top[i] * in_width + left[i]) * src_row_stride;
  }

  // Scalars, as Intel's compiler keeps two copies of a vector that a loop carries.
  SUM sums[8 * ITEM_ROWS];
#define CLEAR(r) UNROLL for (int i = 0; i < 8; ++i) sums[8 * (r) + i] = 0.0f;
  EACH_ROW(CLEAR)
  for (int turn = 0; turn < steps; ++turn) {
    // This is ITEM. If Intel's compiler could tell, it would keep every address below in a register
    // through the loop, and spill.
    int item = ITEM + (turn >> 30);
    int tap = over_tap_chunks(4 * turn + (item & 3));
    int channel = 4 * (4 * turn + (item & 3) - tap * tap_chunks);
    int tap_y = over_taps_across(tap);
    int down = tap_y * dilation_y;
    int across = (tap - tap_y * taps_across) * dilation_x;
    int from_corner = (down * in_width + across) * src_row_stride + channel;
    UNROLL for (int i = 0; i < FETCHED_ROWS; ++i) {
      bool inside = tap_y < window_y && uint_less(top[i] + down, in_height) &&
                    uint_less(left[i] + across, in_width);
      VALUE values = LOAD_INPUTS(corner[i] + from_corner, inside);
#if RAGGED_DEPTH
      // The padding of a row may hold NaN, which a weight of zero does not cancel.
      if (channel + 1 >= depth) values.y = 0.0f;
      if (channel + 2 >= depth) values.z = 0.0f;
      if (channel + 3 >= depth) values.w = 0.0f;
#endif
      step_inputs[(item & 3) * CHUNK_STRIDE + (item >> 2) + i * (GROUP_SIZE / 4)] = STAGED(values);
    }
    UNROLL for (int first = 0; first < STEP_VECTORS; first += GROUP_SIZE) {
      int at = first + item;
      if (STEP_VECTORS % GROUP_SIZE == 0 || at < STEP_VECTORS) {
        step_weights[at] =
            STAGED(load_vector_weights(4 * ((tile * steps + turn) * STEP_VECTORS + at)));
      }
    }
    BARRIER;

    int chunks = min(4, window_y * window_x * tap_chunks - 4 * turn);
#ifdef HALF_PRODUCTS
    HALF4 partial[2 * ITEM_ROWS];
    UNROLL for (int i = 0; i < 2 * ITEM_ROWS; ++i) partial[i] = 0;
#if SHARES_WEIGHTS
    for (int k = 0; k < 4 * chunks; k += 2) {
      HALF weight = ((SHARED HALF*)step_weights)[SHARED_WEIGHT_AT(k)];
      UNROLL for (int i = 0; i < 2 * ITEM_ROWS; ++i) {
        HALF2 inputs = ((SHARED HALF2*)step_inputs)[PAIR_AT(k, i / 2)];
        partial[i] = add_half_products(partial[i], inputs.x, FOUR_LANES(weight, 4 * (i % 2)));
        partial[i] = add_half_products(partial[i], inputs.y, FOUR_LANES(weight, 4 * (i % 2) + 8));
      }
    }
#else
    EACH_CHUNK(chunks) {
      UNROLL for (int i = 0; i < 2 * ITEM_ROWS; ++i) {
        const HALF4 inputs = step_inputs[INPUTS_AT(chunk, i / 2)];
        ADD_HALVES(0, inputs.x);
        ADD_HALVES(1, inputs.y);
        ADD_HALVES(2, inputs.z);
        ADD_HALVES(3, inputs.w);
      }
    }
#endif
    UNROLL for (int i = 0; i < 2 * ITEM_ROWS; ++i) {
      sums[4 * i] += partial[i].x;
      sums[4 * i + 1] += partial[i].y;
      sums[4 * i + 2] += partial[i].z;
      sums[4 * i + 3] += partial[i].w;
    }
#elif SHARES_WEIGHTS
    // Half a chunk at a time, or the inputs would push sums out of the registers.
    for (int k = 0; k < 4 * chunks; k += 2) {
      float weight = ((SHARED float*)step_weights)[SHARED_WEIGHT_AT(k)];
      UNROLL for (int r = 0; r < ITEM_ROWS; ++r) {
        float2 inputs = ((SHARED float2*)step_inputs)[PAIR_AT(k, r)];
        UNROLL for (int lane = 0; lane < 16; ++lane) {
          ADD_PRODUCT(sums[8 * r + lane % 8], (lane < 8 ? inputs.x : inputs.y),
                      sub_group_broadcast(weight, lane));
        }
      }
    }
#else
    EACH_CHUNK(chunks) {
      VALUE weights[8];
      LOAD_WEIGHTS(0);
      LOAD_WEIGHTS(1);
      LOAD_WEIGHTS(2);
      LOAD_WEIGHTS(3);
      EACH_ROW(ADD_ROW)
    }
#endif
    BARRIER;
  }
  int first_channel = group * group_channels;
  EACH_ROW(FINISH_ROW)
}
