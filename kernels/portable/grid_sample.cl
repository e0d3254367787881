// An item is one VALUE of channels at one position: the blend of the four pixels around it, or the
// weighted sum of POINTS of those.

KERNEL {
  FOR_EACH_OUTER(outer) {
    LOCATE(outer);
    FOR_EACH_INNER(inner) {
      VALUE sum = splat(0.0f);
      UNROLL for (int point = 0; point < POINTS; ++point) {
        // Any place farther out gives zero too, and might not fit an int.
        int place = places_at + point * places_point_step;
        float x = clamp(load_places(place), -1.0f, to_float(in_width));
        float y = clamp(load_places(place + places_step), -1.0f, to_float(in_height));
        float across = x - floor(x);
        float down = y - floor(y);
#if WEIGHTED
        float share = load_shares(shares_at + point * shares_point_step);
#else
        float share = 1.0f;
#endif
        UNROLL for (int tap = 0; tap < 4; ++tap) {
          int row = to_int(floor(y)) + tap / 2;
          int column = to_int(floor(x)) + tap % 2;
          float weight =
              (tap / 2 == 1 ? down : 1.0f - down) * (tap % 2 == 1 ? across : 1.0f - across);
          bool counts = uint_less(row, in_height) && uint_less(column, in_width) && weight != 0.0f;
          int at = src_at + row * src_down + column * src_across + inner * WIDTH * src_step;
          sum += share * weight * load_vector_or_zero_src(at, counts);
        }
      }
      store_vector_dst(dst_at + inner * WIDTH * dst_step, sum);
    }
  }
}
