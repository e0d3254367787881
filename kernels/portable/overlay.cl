// Copies a picture and paints a scene on the copy, by overlay_rule.h. A group takes one tile, and a
// work-item one sample at a time, through the shapes that touch the tile. A launch with `measuring`
// comes first if there are blurs: a group then fills in the means of one, through `means`, which
// is `words` again.

// At `layouts`, the words hold these for each component.
#define LAYOUT_X_SHIFT 0
#define LAYOUT_Y_SHIFT 1
#define LAYOUT_SOURCE_START 2
#define LAYOUT_SOURCE_STRIDE 3
#define LAYOUT_SOURCE_STEP 4
#define LAYOUT_TARGET_START 5
#define LAYOUT_TARGET_STRIDE 6
#define LAYOUT_TARGET_STEP 7
#define LAYOUT(component, word) load_words(layouts + 8 * (component) + (word))

#define LOAD(component, at)           \
  (component == 0   ? load_plane0(at) \
   : component == 1 ? load_plane1(at) \
   : component == 2 ? load_plane2(at) \
                    : load_plane3(at))
#if IMAGES
#define STORED(component, at) to_int(LOAD(component, at) * (wide != 0 ? 65535.0f : 255.0f) + 0.5f)
#else
#define STORED(component, at) (LOAD(component, at) | (wide != 0 ? LOAD(component, at + 1) << 8 : 0))
#endif
#define PLACE(component, x, y, start)                                          \
  (LAYOUT(component, start) +                                                  \
   ((y) >> LAYOUT(component, LAYOUT_Y_SHIFT)) * LAYOUT(component, start + 1) + \
   ((x) >> LAYOUT(component, LAYOUT_X_SHIFT)) * LAYOUT(component, start + 2))
#define SAMPLE(component, x, y) \
  (STORED(component, PLACE(component, x, y, LAYOUT_SOURCE_START)) >> sample_shift)

KERNEL {
  if (measuring != 0) {
    int shape = load_words(blurs + GROUP_ID);
    int cells = load_words(shape + BLUR_COLUMNS) * load_words(shape + BLUR_ROWS);
    for (int item = LOCAL_ID; item < cells * components; item += GROUP_SIZE) {
      int component = item / cells;
      BLUR_MEAN(mean, shape, item % cells, component);
      store_means(shape + BLUR_MEANS + 4 * (item % cells) + component, mean);
    }
    return;
  }

  int tile_columns = (width + TILE_SIDE - 1) / TILE_SIDE;
  int first = load_words(tiles + GROUP_ID);
  int end = load_words(tiles + GROUP_ID + 1);
  for (int component = 0; component < components; ++component) {
    int x_shift = LAYOUT(component, LAYOUT_X_SHIFT);
    int y_shift = LAYOUT(component, LAYOUT_Y_SHIFT);
    int count = TILE_SIDE * TILE_SIDE >> (x_shift + y_shift);
    for (int item = LOCAL_ID; item < count; item += GROUP_SIZE) {
      int x = GROUP_ID % tile_columns * TILE_SIDE + (item << x_shift) % TILE_SIDE;
      int y = GROUP_ID / tile_columns * TILE_SIDE + ((item << x_shift) / TILE_SIDE << y_shift);
      if (x >= width || y >= height) continue;
      int value = SAMPLE(component, x, y);
      for (int at = first; at < end; ++at) {
        int shape = load_words(at) >> 1;
        INK ink =
            ink_at(IN_SCENE shape, (load_words(at) & 1) != 0, x, y, 1 << x_shift, 1 << y_shift);
        if (!(ink.alpha > 0.0f)) continue;
        float paint = is_blur(load_words(shape + SHAPE_KIND))
                          ? blurred_value(IN_SCENE shape, component, x, y)
                          : to_float(load_words(ink.paint + component));
        value = blended(value, paint, ink.alpha);
      }
      value <<= sample_shift;
      int place = PLACE(component, x, y, LAYOUT_TARGET_START);
      store_target(place, value & 255);
      if (wide != 0) store_target(place + 1, value >> 8);
    }
  }
}
