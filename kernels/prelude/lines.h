// Lines along one axis, `line_count` for each sample, each shared by LANES work-items. All of a
// group's work-items must reach every COMBINE and SCAN, so those past the last line repeat it, and
// must store nothing unless HAS_LINE.

#if ON_CPU
#define LANE 0
#define HAS_LINE true
#define FOR_EACH_LINE(line)              \
  for (int line = GROUP_ID * line_chunk; \
       line < min((GROUP_ID + 1) * line_chunk, samples * line_count); ++line)
#else
#define GROUP_LINES (GROUP_SIZE / LANES)
// Neighbouring work-items go where memory is contiguous: along the line, or across lines.
#if LANES_ADJACENT
#define LANE (LOCAL_ID % LANES)
#define GROUP_LINE (LOCAL_ID / LANES)
#else
#define LANE (LOCAL_ID / GROUP_LINES)
#define GROUP_LINE (LOCAL_ID % GROUP_LINES)
#endif
#define HAS_LINE (GROUP_ID * GROUP_LINES + GROUP_LINE < samples * line_count)
#define FOR_EACH_LINE(line) \
  int line = min(GROUP_ID * GROUP_LINES + GROUP_LINE, samples * line_count - 1);
#endif

// This lane's share of a line's `line_length` elements: interleaved, or as one run in order.
#define FOR_EACH_ELEMENT(i) for (int i = LANE; i < line_length; i += LANES)
#define RUN_LENGTH ((line_length + LANES - 1) / LANES)
#define FOR_EACH_IN_RUN(i) \
  for (int i = LANE * RUN_LENGTH; i < min((LANE + 1) * RUN_LENGTH, line_length); ++i)

FUNCTION float sum_of_lanes(VALUE x) {
  float sum = lane_of(x, 0);
  UNROLL for (int lane = 1; lane < WIDTH; ++lane) sum += lane_of(x, lane);
  return sum;
}

#define plus(a, b) ((a) + (b))
#define times(a, b) ((a) * (b))

// COMBINE folds the float `x` of a line's lanes into one that they all get. SCAN replaces it with
// the sum over the lanes before this one.
#if LANES == 1
#define COMBINE(x, combine)
#define SCAN(x) x = 0.0f
#else
#define PARTIAL(lane) partial[GROUP_LINE * LANES + (lane)]
#define COMBINE(x, combine)                                                          \
  PARTIAL(LANE) = x;                                                                 \
  BARRIER;                                                                           \
  for (int apart = LANES / 2; apart > 0; apart /= 2) {                               \
    if (LANE < apart) PARTIAL(LANE) = combine(PARTIAL(LANE), PARTIAL(LANE + apart)); \
    BARRIER;                                                                         \
  }                                                                                  \
  x = PARTIAL(0);                                                                    \
  BARRIER
#define SCAN(x)                                                       \
  PARTIAL(LANE) = x;                                                  \
  BARRIER;                                                            \
  x = 0.0f;                                                           \
  for (int before = 0; before < LANE; ++before) x += PARTIAL(before); \
  BARRIER
#endif

// Gives every lane the largest of their `best`, and the lowest `position` that goes with it.
#define COMBINE_BEST(best, position)                      \
  float own_best = best;                                  \
  COMBINE(best, larger);                                  \
  if (own_best != best) position = to_float(line_length); \
  COMBINE(position, smaller)
