// As nvidia/ptx_warpgroup.h, for warps that hand buffers to each other. An mbarrier is 8 bytes of
// local memory. Its phase ends when all its arrivals, and all the bytes that they announced, are
// in.

#ifndef PTX_EMULATED
#define init_mbarrier(at, arrivals)                                                        \
  asm volatile("//sm_90a mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(at), "n"(arrivals) \
               : "memory")

// Until phase number `phase` has ended; only its parity counts, so the one before must have. Phase
// -1 has ended from the start.
#define wait_for_phase(at, phase)                                                             \
  asm volatile(                                                                               \
      "//sm_90a {.reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; " \
      "@!p bra AGAIN;}" ::"r"(at),                                                            \
      "r"((phase) & 1)                                                                        \
      : "memory")

#define arrive_if(at, wanted)                                   \
  asm volatile(                                                 \
      "//sm_90a {.reg .pred p; setp.ne.b32 p, %1, 0; "          \
      "@p mbarrier.arrive.shared::cta.b64 _, [%0];}" ::"r"(at), \
      "r"((int)(wanted))                                        \
      : "memory")

// Arrives once the work-item's copies so far have ended. Plain stores need a plain arrival.
#if FILLS_PADDING
#define arrive_after_copies(at)                                  \
  asm volatile(                                                  \
      "//sm_90a cp.async.mbarrier.arrive.shared::cta.b64 [%0]; " \
      "mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(at)       \
      : "memory")
#else
#define arrive_after_copies(at)                                                \
  asm volatile("//sm_90a cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" \
               : /* No outputs. */                                             \
               : "r"(at)                                                       \
               : "memory")
#endif

// Arrives, and has the copy engine bring `bytes` before the phase ends.
#define arrive_with_bulk_copy(at, to, from, bytes)                                                 \
  asm volatile(                                                                                    \
      "//sm_90a mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %3; "                           \
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];" :: \
          "r"(at),                                                                                 \
      "r"(to), "l"(from), "n"(bytes)                                                               \
      : "memory")

// A warpgroup hands registers to the others, or waits for theirs, until it has so many for each
// lane.
#define shrink_registers(count) \
  asm volatile("//sm_90a setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count))
#define grow_registers(count) \
  asm volatile("//sm_90a setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count))

// Lane 0's `x`, which the compiler then knows to be the same in all lanes.
FUNCTION uint same_in_warp(uint x) {
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(x));
  return x;
}
#endif
