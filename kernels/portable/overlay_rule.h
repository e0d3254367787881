// How a shape of the overlay changes one sample. The kernel and the host both compile this text, so
// they paint the same picture. A scene is an array of `words`, some of which hold floats, and an
// array of `bytes`; a shape is the index of its first word. Pixel (0, 0) has its centre at 0.5.

#define TILE_SIDE 16

// A paint is the stored value of each of the four components, then an opacity.
#define PAINT_OPACITY 4
#define PAINT_WORDS 5

// The words of every shape. Nothing is painted outside its bounds, which are whole pixels.
#define SHAPE_KIND 0
#define SHAPE_LEFT 1
#define SHAPE_TOP 2
#define SHAPE_RIGHT 3
#define SHAPE_BOTTOM 4
#define SHAPE_PAINT 5
#define SHAPE_WORDS 10

// A turned rectangle with round corners, which also makes lines and discs.
#define KIND_BOX 0
#define BOX_X 10
#define BOX_Y 11
#define BOX_HALF_WIDTH 12
#define BOX_HALF_HEIGHT 13
#define BOX_COSINE 14
#define BOX_SINE 15
#define BOX_RADIUS 16
#define BOX_STROKE 17  // Inwards from the edge; 0 fills it.

// One byte of coverage for each pixel of the bounds.
#define KIND_STENCIL 1
#define STENCIL_BYTES 10

// A grid of classes, each with a paint of its own.
#define KIND_CELLS 2
#define CELLS_BYTES 10
#define CELLS_COLUMNS 11
#define CELLS_ROWS 12
#define CELLS_X 13
#define CELLS_Y 14
#define CELLS_PER_PIXEL_X 15
#define CELLS_PER_PIXEL_Y 16
#define CELLS_STROKE 17
#define CELLS_PAINTS 18

// A box that shows a few mean colours of the picture, and fades out over its stroke. The grid of
// means spans the bounds, and is filled before anything is painted.
#define KIND_BLUR 3
#define BLUR_COLUMNS 18
#define BLUR_ROWS 19
#define BLUR_MEANS 20
#define BLUR_MOST_CELLS 5  // Along a face, these keep its skin and hair, and none of its features.
#define BLUR_TAPS 16       // Along each side of a cell.

// A grid of levels, laid out as one of classes. Levels are interpolated, and each has a paint.
#define KIND_LEVELS 4

// The shape's paint, or a blur, wherever none of its mattes has a subject. A matte is the words of
// a grid from CELLS_BYTES to CELLS_PER_PIXEL_Y, and has no subject outside that grid.
#define KIND_PAINT_BEHIND 5
#define KIND_BLUR_BEHIND 6
#define BEHIND_FIRST_MATTE 10
#define BEHIND_END_OF_MATTES 11
#define MATTE_WORDS 7
#define BLUR_BEHIND_CELLS 24  // Along the picture: furniture still shows, and no face or writing.

// OpenCL's functions see a kernel's arguments only if they are handed on.
#if defined(GL_ES) || defined(__cplusplus)
#define SCENE
#define IN_SCENE
#define INK Ink
#else
#define SCENE \
  global const int *words_data, int words_offset, global const uchar *bytes_data, int bytes_offset,
#define IN_SCENE words_data, words_offset, bytes_data, bytes_offset,
#define INK struct Ink
#endif
#define REAL_AT(at) bits_float(WORD_BITS(load_words(at)))
#if defined(GL_ES)
#define WORD_BITS(x) uint(x)
#else
#define WORD_BITS(x) (x)
#endif

struct Ink {
  float alpha;
  int paint;
};

FUNCTION float unit_range(float x) { return smaller(larger(x, 0.0f), 1.0f); }
FUNCTION int index_in(int index, int count) { return smaller(larger(index, 0), count - 1); }

FUNCTION bool is_blur(int kind) { return kind == KIND_BLUR || kind == KIND_BLUR_BEHIND; }

// In pixels, and negative inside.
FUNCTION float box_distance(SCENE int shape, float x, float y) {
  float dx = x - REAL_AT(shape + BOX_X);
  float dy = y - REAL_AT(shape + BOX_Y);
  float cosine = REAL_AT(shape + BOX_COSINE);
  float sine = REAL_AT(shape + BOX_SINE);
  float radius = REAL_AT(shape + BOX_RADIUS);
  float u = op_abs(dx * cosine + dy * sine) - REAL_AT(shape + BOX_HALF_WIDTH) + radius;
  float v = op_abs(dy * cosine - dx * sine) - REAL_AT(shape + BOX_HALF_HEIGHT) + radius;
  return (u > 0.0f && v > 0.0f ? op_sqrt(u * u + v * v) : larger(u, v)) - radius;
}

// Of a box: how far the point is from what is painted, or how deep in it.
FUNCTION float distance_to(SCENE int shape, float x, float y) {
  float outer = box_distance(IN_SCENE shape, x, y);
  float stroke = REAL_AT(shape + BOX_STROKE);
  return stroke > 0.0f ? larger(outer, -outer - stroke) : outer;
}

FUNCTION float pixel_coverage(SCENE int shape, int x, int y) {
  if (load_words(shape + SHAPE_KIND) != KIND_STENCIL) {
    return unit_range(0.5f - distance_to(IN_SCENE shape, to_float(x) + 0.5f, to_float(y) + 0.5f));
  }
  int left = load_words(shape + SHAPE_LEFT);
  int columns = load_words(shape + SHAPE_RIGHT) - left;
  int at = (y - load_words(shape + SHAPE_TOP)) * columns + x - left;
  return to_float(load_bytes(load_words(shape + STENCIL_BYTES) + at)) / 255.0f;
}

// Along axis 0 or 1, in cells from the first one's centre, plus 2 to keep it positive.
FUNCTION float cells_position(SCENE int shape, int axis, float at) {
  return (at - REAL_AT(shape + CELLS_X + axis)) * REAL_AT(shape + CELLS_PER_PIXEL_X + axis) + 1.5f;
}

// The class with the most weight among the four nearest cells wins, which rounds off the steps.
FUNCTION INK cells_ink(SCENE int shape, float x, float y) {
  int columns = load_words(shape + CELLS_COLUMNS);
  int rows = load_words(shape + CELLS_ROWS);
  float density = REAL_AT(shape + CELLS_PER_PIXEL_X);
  float u = cells_position(IN_SCENE shape, 0, x);
  float v = cells_position(IN_SCENE shape, 1, y);
  int left = index_in(to_int(u) - 2, columns);
  int right = index_in(to_int(u) - 1, columns);
  int above = load_words(shape + CELLS_BYTES) + index_in(to_int(v) - 2, rows) * columns;
  int below = load_words(shape + CELLS_BYTES) + index_in(to_int(v) - 1, rows) * columns;
  int a = load_bytes(above + left);
  int b = load_bytes(above + right);
  int c = load_bytes(below + left);
  int d = load_bytes(below + right);
  INK ink;
  ink.paint = shape + CELLS_PAINTS + a * PAINT_WORDS;
  ink.alpha = REAL_AT(ink.paint + PAINT_OPACITY);
  if (a == b && a == c && a == d) return ink;

  u -= to_float(to_int(u));
  v -= to_float(to_int(v));
  float most = 0.0f;
  for (int corner = 0; corner < 4; ++corner) {
    int one = corner == 0 ? a : corner == 1 ? b : corner == 2 ? c : d;
    float weight = ((a == one ? 1.0f - u : 0.0f) + (b == one ? u : 0.0f)) * (1.0f - v) +
                   ((c == one ? 1.0f - u : 0.0f) + (d == one ? u : 0.0f)) * v;
    if (weight > most) ink.paint = shape + CELLS_PAINTS + one * PAINT_WORDS;
    most = larger(most, weight);
  }
  float depth = (most - 0.5f) / smaller(density, 0.5f);  // About the pixels to the class's edge.
  float opacity = REAL_AT(ink.paint + PAINT_OPACITY);
  float stroke = opacity > 0.0f ? unit_range(REAL_AT(shape + CELLS_STROKE) - depth) : 0.0f;
  ink.alpha = (opacity + (1.0f - opacity) * stroke) * unit_range(depth);
  return ink;
}

// Bilinear, from 0 to 255, at two results of cells_position().
FUNCTION float level_at(SCENE int grid, float u, float v) {
  int columns = load_words(grid + CELLS_COLUMNS);
  int rows = load_words(grid + CELLS_ROWS);
  int left = index_in(to_int(u) - 2, columns);
  int right = index_in(to_int(u) - 1, columns);
  int above = load_words(grid + CELLS_BYTES) + index_in(to_int(v) - 2, rows) * columns;
  int below = load_words(grid + CELLS_BYTES) + index_in(to_int(v) - 1, rows) * columns;
  float across = u - to_float(to_int(u));
  float upper = to_float(load_bytes(above + left));
  float lower = to_float(load_bytes(below + left));
  upper += (to_float(load_bytes(above + right)) - upper) * across;
  lower += (to_float(load_bytes(below + right)) - lower) * across;
  return upper + (lower - upper) * (v - to_float(to_int(v)));
}

// Whether a result of cells_position() lies on the grid.
FUNCTION bool is_on_grid(SCENE int grid, int axis, float position) {
  return position >= 1.49f && position <= to_float(load_words(grid + CELLS_COLUMNS + axis)) + 1.51f;
}

// The largest alpha of the shape's mattes.
FUNCTION float subject_alpha(SCENE int shape, float x, float y) {
  float most = 0.0f;
  int end = load_words(shape + BEHIND_END_OF_MATTES);
  for (int matte = load_words(shape + BEHIND_FIRST_MATTE); matte < end; matte += MATTE_WORDS) {
    int grid = matte - CELLS_BYTES;
    float u = cells_position(IN_SCENE grid, 0, x);
    float v = cells_position(IN_SCENE grid, 1, y);
    if (is_on_grid(IN_SCENE grid, 0, u) && is_on_grid(IN_SCENE grid, 1, v)) {
      most = larger(most, level_at(IN_SCENE grid, u, v));
    }
  }
  return most / 255.0f;
}

// For the sample that stands for the block of pixels at (x, y). `solid` says that the shape is
// known to cover all of its bounds there.
FUNCTION INK ink_at(SCENE int shape, bool solid, int x, int y, int block_width, int block_height) {
  int left = larger(x, load_words(shape + SHAPE_LEFT));
  int top = larger(y, load_words(shape + SHAPE_TOP));
  int right = smaller(x + block_width, load_words(shape + SHAPE_RIGHT));
  int bottom = smaller(y + block_height, load_words(shape + SHAPE_BOTTOM));
  INK ink;
  ink.alpha = 0.0f;
  ink.paint = shape + SHAPE_PAINT;
  if (left >= right || top >= bottom) return ink;

  int kind = load_words(shape + SHAPE_KIND);
  float centre_x = to_float(x) + 0.5f * to_float(block_width);
  float centre_y = to_float(y) + 0.5f * to_float(block_height);
  if (kind == KIND_CELLS) return cells_ink(IN_SCENE shape, centre_x, centre_y);
  if (kind == KIND_LEVELS) {
    float level = level_at(IN_SCENE shape, cells_position(IN_SCENE shape, 0, centre_x),
                           cells_position(IN_SCENE shape, 1, centre_y));
    ink.paint = shape + CELLS_PAINTS + to_int(level + 0.5f) * PAINT_WORDS;
    ink.alpha = REAL_AT(ink.paint + PAINT_OPACITY);
    return ink;
  }
  if (kind == KIND_PAINT_BEHIND || kind == KIND_BLUR_BEHIND) {
    // The last chroma sample of an odd size has its centre on the picture's edge.
    ink.alpha = solid ? 1.0f
                      : 1.0f - subject_alpha(IN_SCENE shape, 0.5f * to_float(left + right),
                                             0.5f * to_float(top + bottom));
    return ink;
  }
  if (kind == KIND_BLUR) {
    float depth = -box_distance(IN_SCENE shape, centre_x, centre_y);
    ink.alpha = unit_range(depth / REAL_AT(shape + BOX_STROKE));
    return ink;
  }
  float covered = solid ? to_float((right - left) * (bottom - top)) : 0.0f;
  for (int row = solid ? bottom : top; row < bottom; ++row) {
    for (int column = left; column < right; ++column) {
      covered += pixel_coverage(IN_SCENE shape, column, row);
    }
  }
  ink.alpha = covered / to_float(block_width * block_height) * REAL_AT(ink.paint + PAINT_OPACITY);
  return ink;
}

// The weight of the cell before, at or after the one that holds a point `part` of the way through.
FUNCTION float spline_weight(int tap, float part) {
  float away = tap == 0 ? 1.0f - part : part;
  return tap == 1 ? 0.5f + part * (1.0f - part) : 0.5f * away * away;
}

// In cells, of a pixel's column (axis 0) or row (axis 1).
FUNCTION float blur_position(SCENE int shape, int axis, int pixel) {
  int first = load_words(shape + SHAPE_LEFT + axis);
  return to_float(larger(pixel - first, 0) * load_words(shape + BLUR_COLUMNS + axis)) /
         to_float(load_words(shape + SHAPE_RIGHT + axis) - first);
}

// A column of the means, smoothed, at position v.
FUNCTION float blur_column(SCENE int shape, int component, int column, float v) {
  int columns = load_words(shape + BLUR_COLUMNS);
  float sum = 0.0f;
  for (int tap = 0; tap < 3; ++tap) {
    int row = index_in(to_int(v) + tap - 1, load_words(shape + BLUR_ROWS));
    int cell = row * columns + index_in(column, columns);
    sum += spline_weight(tap, v - to_float(to_int(v))) *
           to_float(load_words(shape + BLUR_MEANS + 4 * cell + component));
  }
  return sum;
}

FUNCTION float blurred_value(SCENE int shape, int component, int x, int y) {
  float u = blur_position(IN_SCENE shape, 0, x);
  float v = blur_position(IN_SCENE shape, 1, y);
  float sum = 0.0f;
  for (int tap = 0; tap < 3; ++tap) {
    sum += spline_weight(tap, u - to_float(to_int(u))) *
           blur_column(IN_SCENE shape, component, to_int(u) + tap - 1, v);
  }
  return sum;
}

// The pixel, along one axis, that tap number `tap` of a blur's cell reads.
FUNCTION int blur_tap(int first, int end, int cells, int cell, int tap) {
  return first + (2 * (cell * BLUR_TAPS + tap) + 1) * (end - first) / (2 * cells * BLUR_TAPS);
}

// Needs SAMPLE(component, x, y), which reads the picture at a pixel.
#define BLUR_MEAN(mean, shape, cell, component)                                                    \
  int mean = BLUR_TAPS * BLUR_TAPS / 2;                                                            \
  for (int tap = 0; tap < BLUR_TAPS * BLUR_TAPS; ++tap) {                                          \
    int columns = load_words(shape + BLUR_COLUMNS);                                                \
    int tap_x = blur_tap(load_words(shape + SHAPE_LEFT), load_words(shape + SHAPE_RIGHT), columns, \
                         (cell) % columns, tap % BLUR_TAPS);                                       \
    int tap_y = blur_tap(load_words(shape + SHAPE_TOP), load_words(shape + SHAPE_BOTTOM),          \
                         load_words(shape + BLUR_ROWS), (cell) / columns, tap / BLUR_TAPS);        \
    mean += SAMPLE(component, tap_x, tap_y);                                                       \
  }                                                                                                \
  mean /= BLUR_TAPS * BLUR_TAPS

FUNCTION int blended(int old, float value, float alpha) {
  return to_int(to_float(old) + (value - to_float(old)) * alpha + 0.5f);
}
