// A matrix product for CPUs. The sums of TILE_ROWS pixels by TILE_VECTORS x 16 channels stay in
// registers, while inputs, from the address space INPUTS, are broadcast one by one. Weights are
// [block][tap][input channel][the block's channels].

#define BLOCK_CHANNELS (TILE_VECTORS * WIDTH)

#define START_TILE(sums, block)                                                      \
  VALUE sums[TILE_ROWS * TILE_VECTORS];                                              \
  UNROLL for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) {                        \
    sums[i] = load_vector_bias((block) * BLOCK_CHANNELS + i % TILE_VECTORS * WIDTH); \
  }

// PoCL's prefetch() does nothing.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define fetch_early(address) __builtin_prefetch((const void*)(size_t)(address), 0, 2)
#else
#define fetch_early(address) prefetch((global const char*)(size_t)(address), 1)
#endif

// Weights come from main memory. So while `passes` tiles go over one run of them, the run that
// follows is fetched a little at a time.
typedef struct {
  size_t address;
  size_t step;
} Lookahead;

FUNCTION Lookahead look_ahead(global const float* next, int passes) {
  return (Lookahead){(size_t)next, (BLOCK_CHANNELS * sizeof(float) + passes - 1) / passes};
}

FUNCTION void accumulate(VALUE* sums, INPUTS const float* const* inputs,
                         global const float* weights, int count, Lookahead* ahead) {
  _Pragma("unroll 2") for (size_t k = 0; k < count; ++k) {
    fetch_early(ahead->address);
    ahead->address += ahead->step;
    VALUE factors[TILE_VECTORS];
    UNROLL for (int v = 0; v < TILE_VECTORS; ++v) {
      factors[v] = vload16(k * TILE_VECTORS + v, weights);
    }
    UNROLL for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) {
      sums[i] += inputs[i / TILE_VECTORS][k] * factors[i % TILE_VECTORS];
    }
  }
}

// From a copy that a rolled loop may index: one epilogue in the code, and `sums` in registers.
#define FINISH_TILE(sums, block, first_row, end_row)                                           \
  VALUE results[TILE_ROWS * TILE_VECTORS];                                                     \
  UNROLL for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) results[i] = sums[i];              \
  NO_UNROLL for (int i = 0; i < min(TILE_ROWS, (end_row) - (first_row)) * TILE_VECTORS; ++i) { \
    const int channel = (block) * BLOCK_CHANNELS + i % TILE_VECTORS * WIDTH;                   \
    if (channel < channels) FINISH((first_row) + i / TILE_VECTORS, channel, results[i]);       \
  }
