// Independent items, numbered (outer, inner), with `outer_count` outer numbers for each sample.
// On a GPU a work-item takes one item, and neighbours differ in the inner number. On a CPU it takes
// `outer_chunk` outer numbers whole, so that it works on long runs of memory.

#if ON_CPU
#define FOR_EACH_OUTER(outer)              \
  for (int outer = GROUP_ID * outer_chunk; \
       outer < min((GROUP_ID + 1) * outer_chunk, samples * outer_count); ++outer)
#define FOR_EACH_INNER(inner) for (int inner = 0; inner < inner_count; ++inner)
#else
#define ITEM (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define FOR_EACH_OUTER(outer)         \
  int outer = over_inner_count(ITEM); \
  if (outer < samples * outer_count)
#define FOR_EACH_INNER(inner) int inner = modulo_inner_count(ITEM);
#endif
