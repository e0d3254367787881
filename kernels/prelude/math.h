// The opcodes of an Expression that both languages spell alike, on a VALUE.

#define NOT_A_NUMBER bits_float(0x7fc00000u)
#define UNBOUNDED bits_float(0x7f800000u)
#define is_finite(x) ((float_bits(x) & 0x7f800000u) != 0x7f800000u)
#define larger(a, b) ((a) < (b) ? (b) : (a))
#define smaller(a, b) ((b) < (a) ? (b) : (a))

#define op_sign sign
#define op_sqrt sqrt
#define op_log log
#define op_sin sin
#define op_cos cos
#define op_floor floor
#define op_ceil ceil

FUNCTION VALUE op_sigmoid(VALUE x) { return 1.0f / (1.0f + op_exp(-x)); }

#ifndef op_tanh
FUNCTION VALUE op_tanh(VALUE x) { return 2.0f * op_sigmoid(2.0f * x) - 1.0f; }
#endif

#ifndef op_silu
FUNCTION VALUE op_silu(VALUE x) { return x / (1.0f + op_exp(-x)); }
#endif

#ifndef op_div
#define op_div(a, b) ((a) / (b))
#endif

#ifndef op_erf
// Formula 7.1.26 of Abramowitz and Stegun: an absolute error of 1.5e-7.
FUNCTION VALUE op_erf(VALUE x) {
  VALUE t = 1.0f / (1.0f + 0.3275911f * op_abs(x));
  VALUE sum = t * 1.061405429f - 1.453152027f;
  sum = sum * t + 1.421413741f;
  sum = sum * t - 0.284496736f;
  sum = sum * t + 0.254829592f;
  return sign(x) * (1.0f - sum * t * op_exp(-x * x));
}
#endif
