// Greedy suppression of overlapping boxes, with one group for each line; see op::Suppress. Each
// round keeps the best box that comes after the last one kept and overlaps none of those kept.

#define CORNER(box, i) load_boxes(boxes_at + (box) * boxes_step + (i) * corner_stride)
#define SIDE(box, axis) (CORNER(box, (axis) + 2) - CORNER(box, axis))
#define COMMON_SIDE(a, b, axis)                                                                  \
  max(min(CORNER(a, (axis) + 2), CORNER(b, (axis) + 2)) - max(CORNER(a, axis), CORNER(b, axis)), \
      0.0f)

KERNEL {
  SHARED_ARRAYS;
  FOR_EACH_LINE(line) {
    LOCATE(line);
    float last_score = UNBOUNDED;
    int last_box = -1;
    for (int count = 0; count < limit; ++count) {
      float best = -UNBOUNDED;
      float best_box = to_float(line_length);
      for (int i = last_box < line_length ? LANE : line_length; i < line_length; i += LANES) {
        float score = load_src(src_at + i * src_step);
        bool open = score > score_threshold && score > best &&
                    (score < last_score || (score == last_score && i > last_box));
        for (int k = 0; open && k < count; ++k) {
          float common_area = COMMON_SIDE(i, kept[k], 0) * COMMON_SIDE(i, kept[k], 1);
          float both = SIDE(i, 0) * SIDE(i, 1) + SIDE(kept[k], 0) * SIDE(kept[k], 1) - common_area;
          open = !(common_area > iou_threshold * both);
        }
        if (open) {
          best = score;
          best_box = to_float(i);
        }
      }
      COMBINE_BEST(best, best_box);
      last_score = best;
      last_box = to_int(best_box);
      if (LANE == 0) {
        kept[count] = last_box;
        store_dst(dst_at + count * dst_step, last_box < line_length ? last_box : -1);
      }
#if LANES > 1
      BARRIER;
#endif
    }
  }
}
