// What an application's kernel gets beside the dialect. The host says what an item is, and
// `outer_count` is their number in one sample. With GROUP_PER_ITEM all the work-items of a group
// enter the loop's body with the same item.

#if GROUP_PER_ITEM
#define FOR_EACH_NUMBER(number) int number = GROUP_ID;
#else
#define FOR_EACH_NUMBER FOR_EACH_OUTER
#endif

#define FOR_EACH_ITEM(sample, item)                                                            \
  FOR_EACH_NUMBER(number_)                                                                     \
  for (int sample = over_outer_count(number_), item = modulo_outer_count(number_), again_ = 1; \
       again_ != 0; again_ = 0)
