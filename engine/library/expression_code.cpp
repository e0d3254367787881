#include "engine/library/expression_code.h"

#include <algorithm>
#include <bit>

#include "engine/base/error.h"
#include "engine/base/shape.h"

namespace clnn {
namespace {

std::string_view type_name(Numeric numeric) { return numeric == Numeric::real ? "VALUE" : "int"; }

// Opcodes that are not a call of the prelude's op_NAME.
std::string_view pattern(Opcode opcode, Numeric numeric) {
  switch (opcode) {
    case Opcode::neg: return "-{0}";
    case Opcode::add: return "{0} + {1}";
    case Opcode::sub: return "{0} - {1}";
    case Opcode::mul: return "{0} * {1}";
    case Opcode::to_real: return "to_float({0})";
    case Opcode::to_integer: return "to_int({0})";
    case Opcode::less: return "{0} < {1} ? 1 : 0";
    case Opcode::less_equal: return "{0} <= {1} ? 1 : 0";
    case Opcode::equal: return "{0} == {1} ? 1 : 0";
    case Opcode::where: return "to_int({0}) != 0 ? {1} : {2}";
    default: break;
  }
  if (numeric == Numeric::real) return opcode == Opcode::div ? "{0} / {1}" : "";
  // A CPU traps on a division by 0, and on the smallest integer over -1.
  switch (opcode) {
    case Opcode::div: return "{1} == 0 || {1} == -1 ? {0} * {1} : {0} / {1}";
    case Opcode::fmod: return "{1} == 0 || {1} == -1 ? 0 : {0} - {0} / {1} * {1}";
    case Opcode::abs: return "max({0}, -{0})";
    case Opcode::sign: return "clamp({0}, -1, 1)";
    case Opcode::min: return "min({0}, {1})";
    default: return "max({0}, {1})";
  }
}

std::string value_of(const Instruction& instruction) {
  const auto& [opcode, numeric, arguments, constant] = instruction;
  if (opcode == Opcode::operand) return fmt::format("x{}", arguments[0]);
  if (opcode == Opcode::constant && numeric == Numeric::integer) {
    return std::to_string(static_cast<int32_t>(constant));
  }
  if (opcode == Opcode::constant)
    return fmt::format("splat({:.8e}f)", static_cast<float>(constant));
  std::array<std::string, 3> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("t{}", arguments[i]);
  const std::string_view known = pattern(opcode, numeric);
  if (!known.empty()) return fmt::format(fmt::runtime(known), names[0], names[1], names[2]);
  return fmt::format("op_{}({}{})", name_of(opcode), names[0],
                     arity_of(opcode) == 2 ? ", " + names[1] : "");
}

}  // namespace

std::string expression_function(const Expression& expression,
                                const std::vector<Numeric>& operands) {
  std::string code = fmt::format("FUNCTION {} compute(", type_name(expression.numeric()));
  for (size_t i = 0; i < operands.size(); ++i) {
    code += fmt::format("{}{} x{}", i > 0 ? ", " : "", type_name(operands[i]), i);
  }
  code += ") {\n";
  const std::vector<Instruction>& instructions = expression.instructions();
  for (size_t i = 0; i < instructions.size(); ++i) {
    code += fmt::format("  {} t{} = {};\n", type_name(instructions[i].numeric), i,
                        value_of(instructions[i]));
  }
  return code + fmt::format("  return t{};\n}}\n", instructions.size() - 1);
}

}  // namespace clnn
