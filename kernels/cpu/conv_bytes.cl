// Integer convolution and dense layers for x86 CPUs. A work-item takes `chunk_rows` pixels by
// `chunk_blocks` blocks of channels. It first copies its pixels' windows into runs of `words`, so
// that the product has one loop. A word holds 4 inputs as bytes or, with WIDENS, 2 as 16-bit
// integers. Weights are [block][word][the block's channels], in words of the same kind.

#define BLOCK_CHANNELS (TILE_VECTORS * WIDTH)
#define TILE_REGISTERS (BLOCK_CHANNELS / REGISTER_LANES)  // Of one row.
#define REGISTER PASTE(int, REGISTER_LANES)
#define fetch_early(address) __builtin_prefetch((const void*)(size_t)(address), 0, 2)

FUNCTION REGISTER add_dot(REGISTER sums, REGISTER inputs, REGISTER weights) {
#if WIDENS
  // vpmaddubsw would take bytes, but its sums saturate.
  REGISTER products;
  __asm__("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(inputs), "v"(weights));
  __asm__("vpaddd %1, %0, %0" : "+v"(sums) : "v"(products));
#elif VEX_ENCODING
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
#else
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
#endif
  return sums;
}

typedef uchar16 __attribute__((aligned(1))) Bytes;
typedef int __attribute__((aligned(1))) Word;
typedef int16 __attribute__((aligned(1))) Line;
#if WIDENS
#define ELEMENT short
typedef short16 __attribute__((aligned(1))) Elements;
#define to_elements(bytes) __builtin_convertvector(bytes, short16)
#else
#define ELEMENT uchar
#define Elements Bytes
#define to_elements(bytes) (bytes)
#endif

// Both go in steps of 16. What they write past the end is replaced later, or has weights of zero.
FUNCTION void copy_run(ELEMENT* to, global const uchar* from, int count) {
  size_t i = 0;
#if !WIDENS
  NO_UNROLL for (; i + 64 <= count; i += 64) {
    *(Line*)(to + i) = *(global const Line*)(from + i);
    __asm__("");
  }
#endif
  NO_UNROLL for (; i < count; i += 16) {
    *(Elements*)(to + i) = to_elements(*(global const Bytes*)(from + i));
    __asm__("");  // Or LLVM would call memcpy, which is slow on short runs.
  }
}
FUNCTION void fill_run(ELEMENT* to, uchar level, int count) {
  for (size_t i = 0; i < count; i += 16) *(Elements*)(to + i) = to_elements((uchar16)level);
}

KERNEL {
  const int rows = samples * dst_rows;
  const int chunk_start = over_block_chunks(GROUP_ID) * chunk_rows;
  const int chunk_end = min(chunk_start + chunk_rows, rows);
  const int first_block = modulo_block_chunks(GROUP_ID) * chunk_blocks;
  global const uchar* const src = src_data + src_offset;

#if !IN_PLACE
  int windows[BUFFER_WORDS] __attribute__((aligned(64)));
  for (int row = chunk_start; row < chunk_end; ++row) {
    const int line = over_out_width(row);
    const int top = modulo_out_height(line) * stride_y - pad_y;
    const int left = modulo_out_width(row) * stride_x - pad_x;
    global const uchar* const corner = src + src_row(over_out_height(line) * in_height * in_width) +
                                       (top * in_width + left) * src_row_stride;
    const bool is_one_run = dilation_x * src_row_stride == depth && left >= 0 &&
                            left + window_x * dilation_x <= in_width;
    const int run_taps = is_one_run ? window_x : 1;
    ELEMENT* to = (ELEMENT*)(windows + (row - chunk_start) * row_words);
    for (int down = 0; down < window_y * dilation_y; down += dilation_y) {
      for (int across = 0; across < window_x * dilation_x; across += run_taps * dilation_x) {
        if (uint_less(top + down, in_height) && uint_less(left + across, in_width)) {
          copy_run(to, corner + (down * in_width + across) * src_row_stride, run_taps * depth);
        } else {
          fill_run(to, (uchar)padding, run_taps * depth);
        }
        to += run_taps * depth;
      }
    }
  }
#endif

  const int passes = (chunk_end - chunk_start + TILE_ROWS - 1) / TILE_ROWS;
  const size_t fetch_step = (4 * BLOCK_CHANNELS + passes - 1) / passes;
  for (int block = first_block; block < min(first_block + chunk_blocks, blocks); ++block) {
    global const REGISTER* const weights =
        (global const REGISTER*)weights_data + (size_t)block * words * TILE_REGISTERS;
    size_t next_weights = (size_t)(weights + words * TILE_REGISTERS);
    for (int first_row = chunk_start; first_row < chunk_end; first_row += TILE_ROWS) {
#if IN_PLACE
      global const Word* inputs[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
        inputs[r] = (global const Word*)(src + src_row(min(first_row + r, rows - 1)));
      }
#else
      const int* inputs[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
        inputs[r] = windows + (first_row - chunk_start + r) * row_words;
      }
#endif
      // A block's rows lie too far apart for the processor to foresee them.
      UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
        fetch_early(dst_data + dst_offset + dst_row(first_row + r) + block * BLOCK_CHANNELS);
        FETCH_OPERANDS(first_row + r, block * BLOCK_CHANNELS)
      }
      REGISTER sums[TILE_ROWS * TILE_REGISTERS];
      UNROLL for (int i = 0; i < TILE_ROWS * TILE_REGISTERS; ++i) sums[i] = 0;
      NO_UNROLL for (size_t k = 0; k < words; ++k) {
        fetch_early(next_weights);
        next_weights += fetch_step;
        UNROLL for (int i = 0; i < TILE_ROWS * TILE_REGISTERS; ++i) {
          sums[i] = add_dot(sums[i], (REGISTER)inputs[i / TILE_REGISTERS][k],
                            weights[k * TILE_REGISTERS + i % TILE_REGISTERS]);
        }
      }

      // From a copy that a rolled loop may index, so that `sums` stays in registers.
      REGISTER results[TILE_ROWS * TILE_REGISTERS] __attribute__((aligned(64)));
      UNROLL for (int i = 0; i < TILE_ROWS * TILE_REGISTERS; ++i) results[i] = sums[i];
      NO_UNROLL for (int r = 0; r < min(TILE_ROWS, chunk_end - first_row); ++r) {
        const int row = first_row + r;
        const int row_start = dst_row(row);
        UNROLL for (int v = 0; v < TILE_VECTORS; ++v) {
          const int channel = block * BLOCK_CHANNELS + v * WIDTH;
          if (channel >= channels) break;
          const VALUE sum =
              __builtin_convertvector(((const int16*)results)[r * TILE_VECTORS + v], VALUE) *
                  load_vector_sum_scales(channel) +
              load_vector_bias(channel);
          const VALUE result = EPILOGUE(sum, row, channel);
          STORE_CHANNELS(row_start, channel, result)
        }
      }
    }
  }
}
