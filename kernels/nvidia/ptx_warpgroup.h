// As nvidia/ptx.h, for the instructions of sm_90a; engine/device/hidden_ptx.h explains the comment
// marks. The host lists a product's TILE_CHANNELS / 2 sums, as SUM_NAMES and SUM_OPERANDS, and
// names the operands after them, as MATRIX_NAMES. It does the same with the prefix TRANSPOSED_.

#ifndef PTX_EMULATED
// Keeps the registers few enough for so many groups to share a multiprocessor.
#define leave_registers_for(groups) asm volatile("//sm_90a .minnctapersm %0\n" ::"n"(groups))

// Lets products see what this work-item has put in local memory, after the next barrier.
#define publish_to_products() asm volatile("//sm_90a fence.proxy.async.shared::cta;" ::: "memory")
#define start_products() asm volatile("//sm_90a wgmma.fence.sync.aligned;" ::: "memory")
#define commit_products() asm volatile("//sm_90a wgmma.commit_group.sync.aligned;" ::: "memory")
// Until at most `groups` committed groups are under way.
#define wait_for_products(groups) \
  asm volatile("//sm_90a wgmma.wait_group.sync.aligned %0;" ::"n"(groups) : "memory")
// Keeps the compiler from moving other uses of the sums past this point.
#define pin_sums(sums) asm volatile("" : SUM_OPERANDS(sums)::"memory")

// Describes swizzled rows of TILE_DEPTH halves: the start and the distance between blocks of 8
// rows, both in slots, and the kind of swizzle.
FUNCTION ulong describe_matrix(uint start, uint slot) {
  const uint swizzle = TILE_DEPTH == 64 ? 1 : TILE_DEPTH == 32 ? 2 : 3;
  return as_ulong((uint2)((start & 0x3ffff) / 16 + 0x10000 + slot, TILE_DEPTH | swizzle << 30));
}

// Starts to add a (64 x 16 halves) times the transpose of b (TILE_CHANNELS x 16) to the warpgroup's
// sums. Each warp holds 16 rows, as multiply_add would.
#if INTEGER_SUMS
#define multiply_add_async(sums, start, a, b)                                                  \
  asm volatile("//sm_90a wgmma.mma_async.sync.aligned." PRODUCT_SHAPE ".s32.u8.s8 {" SUM_NAMES \
               "}, " MATRIX_NAMES ", 1;"                                                       \
               : SUM_OPERANDS(sums)                                                            \
               : "l"(describe_matrix(start, a)), "l"(describe_matrix(start, b)))
#else
#define multiply_add_async(sums, start, a, b)                                                    \
  asm volatile("//sm_90a wgmma.mma_async.sync.aligned." PRODUCT_SHAPE ".f32.f16.f16 {" SUM_NAMES \
               "}, " MATRIX_NAMES ", 1, 1, 1, 0, 0;"                                             \
               : SUM_OPERANDS(sums)                                                              \
               : "l"(describe_matrix(start, a)), "l"(describe_matrix(start, b)))
#endif

// The same with a in registers, as for multiply_add. Unless `adds`, it replaces the sums.
#define multiply_fragment_async(sums, a, start, b, adds)                                         \
  asm volatile("//sm_90a wgmma.mma_async.sync.aligned." PRODUCT_SHAPE ".f32.f16.f16 {" SUM_NAMES \
               "}, " MATRIX_NAMES ", " #adds ", 1, 1, 0;"                                        \
               : SUM_OPERANDS(sums)                                                              \
               : "r"((a).x), "r"((a).y), "r"((a).z), "r"((a).w), "l"(describe_matrix(start, b)))

// Adds a times b itself (16 x TILE_DEPTH).
#define multiply_transposed_async(sums, a, start, b)                                               \
  asm volatile("//sm_90a wgmma.mma_async.sync.aligned." TRANSPOSED_PRODUCT_SHAPE                   \
               ".f32.f16.f16 {" TRANSPOSED_SUM_NAMES "}, " TRANSPOSED_MATRIX_NAMES ", 1, 1, 1, 1;" \
               : TRANSPOSED_SUM_OPERANDS(sums)                                                     \
               : "r"((a).x), "r"((a).y), "r"((a).z), "r"((a).w), "l"(describe_matrix(start, b)))
#define pin_transposed_sums(sums) asm volatile("" : TRANSPOSED_SUM_OPERANDS(sums)::"memory")
#define pin_halves(a, b) asm volatile("" : "+r"(a), "+r"(b)::"memory")
#endif
