// A 3 x 3 convolution for CPUs by Winograd's F(2 x 2, 3 x 3): a square of 2 x 2 pixels takes 16
// products, not 36. A work-item transforms the inputs of `chunk_squares` squares, and then takes
// them through `chunk_blocks` blocks of channels, with one product of blocked.h for each of the 16
// points.

#define POINTS 16

// Each works in place on four values that lie `step` apart.
FUNCTION void transform_inputs(VALUE* x, int step) {
  const VALUE a = x[0], b = x[step], c = x[2 * step], d = x[3 * step];
  x[0] = a - c;
  x[step] = b + c;
  x[2 * step] = c - b;
  x[3 * step] = b - d;
}

FUNCTION void transform_products(VALUE* x, int step) {
  x[0] += x[step] + x[2 * step];
  x[step] -= x[2 * step] + x[3 * step];
}

#define LOCATE_SQUARE(square)                                           \
  const int image = over_squares_down(over_squares_across(square));     \
  const int top = 2 * modulo_squares_down(over_squares_across(square)); \
  const int left = 2 * modulo_squares_across(square)

KERNEL {
  const int first_square = over_block_chunks(GROUP_ID) * chunk_squares;
  const int squares = min(chunk_squares, samples * sample_squares - first_square);
  const int first_block = modulo_block_chunks(GROUP_ID) * chunk_blocks;
  VALUE transformed[POINTS][POINT_VECTORS];  // [point][square][vector]
  VALUE products[POINTS][MOST_SQUARES];

  for (int square = 0; square < squares; ++square) {
    LOCATE_SQUARE(first_square + square);
    global const float* const picture =
        src_data + src_offset + src_row(image * in_height * in_width);
    global const float* patch[POINTS];
    UNROLL for (int i = 0; i < POINTS; ++i) {
      const int y = top - pad_y + i / 4;
      const int x = left - pad_x + i % 4;
      const bool inside = uint_less(y, in_height) && uint_less(x, in_width);
      patch[i] = inside ? picture + (y * in_width + x) * src_row_stride : zeros_data;
    }
    for (size_t vector = 0; vector < vectors; ++vector) {
      VALUE points[POINTS];
      UNROLL for (int i = 0; i < POINTS; ++i) points[i] = vload16(vector, patch[i]);
      UNROLL for (int i = 0; i < 4; ++i) transform_inputs(points + i, 4);
      UNROLL for (int i = 0; i < 4; ++i) transform_inputs(points + 4 * i, 1);
      UNROLL for (int i = 0; i < POINTS; ++i) transformed[i][square * vectors + vector] = points[i];
    }
  }

  for (int block = first_block; block < min(first_block + chunk_blocks, blocks); ++block) {
    NO_UNROLL for (int point = 0; point < POINTS; ++point) {
      global const float* const weights =
          weights_data + ((size_t)block * POINTS + point) * depth * WIDTH;
      Lookahead ahead = look_ahead(weights + depth * WIDTH, chunk_squares / TILE_ROWS);
      for (int first = 0; first < squares; first += TILE_ROWS) {
        VALUE sums[TILE_ROWS];
        const float* inputs[TILE_ROWS];
        UNROLL for (int r = 0; r < TILE_ROWS; ++r) {
          sums[r] = 0.0f;
          inputs[r] = (const float*)&transformed[point][min(first + r, squares - 1) * vectors];
        }
        accumulate(sums, inputs, weights, depth, &ahead);
        UNROLL for (int r = 0; r < TILE_ROWS; ++r) products[point][first + r] = sums[r];
      }
    }
    for (int square = 0; square < squares; ++square) {
      LOCATE_SQUARE(first_square + square);
      VALUE points[POINTS];
      UNROLL for (int i = 0; i < POINTS; ++i) points[i] = products[i][square];
      UNROLL for (int i = 0; i < 4; ++i) transform_products(points + i, 4);
      UNROLL for (int i = 0; i < 2; ++i) transform_products(points + 4 * i, 1);
      const VALUE results[4] = {points[0], points[1], points[4], points[5]};
      NO_UNROLL for (int i = 0; i < 4; ++i) {
        const int y = top + i / 2;
        const int x = left + i % 2;
        if (y < out_height && x < out_width) {
          FINISH((image * out_height + y) * out_width + x, block * WIDTH,
                 results[i] + load_vector_bias(block * WIDTH));
        }
      }
    }
  }
}
