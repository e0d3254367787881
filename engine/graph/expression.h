#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/data_type.h"

namespace clnn {

// In the order of the table in expression.cpp.
enum class Opcode {
  operand,
  constant,
  neg,
  abs,
  sign,
  sqrt,
  exp,
  log,
  sigmoid,
  silu,
  tanh,
  erf,
  sin,
  cos,
  floor,
  ceil,
  round,  // Halves go to even.
  to_real,
  to_integer,
  add,
  sub,
  mul,
  div,  // Integers truncate.
  pow,
  min,
  max,
  fmod,  // The sign is the dividend's.
  less,
  less_equal,
  equal,
  where,
};

std::string_view name_of(Opcode opcode);
int arity_of(Opcode opcode);

struct Instruction {
  Opcode opcode = Opcode::operand;
  Numeric numeric = Numeric::real;  // Of the result.
  std::array<int, 3> arguments{};   // Earlier instructions; for `operand`, the operand's number.
  double constant = 0;
  bool operator==(const Instruction&) const = default;
};

// Arithmetic on one element of each operand. The last instruction is the result.
class Expression {
 public:
  // Passes operand 0 through.
  static Expression identity(Numeric numeric = Numeric::real);

  // Each returns the number of an instruction, for use as an argument.
  int operand(int number, Numeric numeric);
  int constant(double value, Numeric numeric);
  // Throws Error if the arguments' number or kind does not suit the opcode.
  int apply(Opcode opcode, std::span<const int> arguments);
  // Appends `other`, with its operands replaced by the instructions `operands`.
  int inline_call(const Expression& other, std::span<const int> operands);
  // Only what `result` needs, with `result` last.
  Expression reduced_to(int result) const;

  const std::vector<Instruction>& instructions() const { return instructions_; }
  Numeric numeric() const { return instructions_.back().numeric; }
  bool is_identity() const;
  bool is_all_real() const;
  // The opcodes that compute, as "silu+add".
  std::string summary() const;

  // `scratch` is reused between calls.
  double evaluate(std::span<const double> operands, std::vector<double>& scratch) const;

  bool operator==(const Expression&) const = default;

 private:
  int append(const Instruction& instruction);

  std::vector<Instruction> instructions_;
};

}  // namespace clnn
