// add_dot(sum, a, b) adds the four products of the signed bytes in two words. The host defines one
// of the DOT_ names.

#if DOT_DP4A
FUNCTION int add_dot(int sum, uint a, uint b) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
#elif DOT_KHR && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define add_dot(sum, a, b) ((sum) + dot_4x8packed_ss_int(a, b))
#elif DOT_ARM
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#define add_dot(sum, a, b) arm_dot_acc(as_char4(a), as_char4(b), sum)
#elif DOT_SDOT4
#define add_dot(sum, a, b) __builtin_amdgcn_sdot4(as_int(a), as_int(b), sum, false)
#elif DOT_SUDOT4
#define add_dot(sum, a, b) __builtin_amdgcn_sudot4(true, as_int(a), true, as_int(b), sum, false)
#else
// For a compiler that declares the extension's functions only in later versions of OpenCL C.
FUNCTION int add_dot(int sum, uint a, uint b) {
  const char4 x = as_char4(a);
  const char4 y = as_char4(b);
  return sum + x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
}
#endif
