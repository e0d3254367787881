// Arithmetic on halves, of which a register holds two. A header that defines HALVES_EMULATED may
// supply it instead.

#ifndef HALVES_EMULATED
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define HALF half
#define HALF2 half2
#define HALF4 half4
#define to_halves convert_half4
// Intel's compiler would not join a product and a sum of halves.
#define add_half_products(sums, a, b) fma((half4)(a), b, sums)
#endif
