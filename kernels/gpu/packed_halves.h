// Arithmetic on halves, of which a register holds two. A header that defines HALVES_EMULATED may
// supply it instead.

#ifndef HALVES_EMULATED
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define HALF4 half4
#define to_halves convert_half4
#define add_half_products(sums, a, b) ((sums) + (a) * (b))
#endif
