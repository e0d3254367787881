#include "engine/dispatch/expression_code.h"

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
  if (numeric == Numeric::real) return "";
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
  std::array<std::string, 3> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("t{}", arguments[i]);
  const std::string_view known = pattern(opcode, numeric);
  if (!known.empty()) return fmt::format(fmt::runtime(known), names[0], names[1], names[2]);
  return fmt::format("op_{}({}{})", name_of(opcode), names[0],
                     arity_of(opcode) == 2 ? ", " + names[1] : "");
}

}  // namespace

void add_expression(KernelBuilder& kernel, const Expression& expression,
                    const std::vector<Numeric>& operands, std::string_view function) {
  std::string declared;
  std::string passed;
  for (size_t i = 0; i < operands.size(); ++i) {
    declared += fmt::format("{}{} x{}", i > 0 ? ", " : "", type_name(operands[i]), i);
    passed += fmt::format("{}x{}", i > 0 ? ", " : "", i);
  }
  std::string constants;
  std::string body;
  const std::vector<Instruction>& instructions = expression.instructions();
  for (size_t i = 0; i < instructions.size(); ++i) {
    const Instruction& instruction = instructions[i];
    const std::string variable = fmt::format("{} t{}", type_name(instruction.numeric), i);
    if (instruction.opcode != Opcode::constant) {
      body += fmt::format("  {} = {};\n", variable, value_of(instruction));
      continue;
    }
    const std::string name = fmt::format("{}_number{}", function, i);
    const bool real = instruction.numeric == Numeric::real;
    real ? kernel.real(name, static_cast<float>(instruction.constant))
         : kernel.integer(name, static_cast<int64_t>(instruction.constant));
    declared += ", " + variable;
    constants += real ? ", splat(" + name + ")" : ", " + name;
  }
  kernel.generate(
      fmt::format("FUNCTION {0} {6}_with({1}) {{\n{2}  return t{3};\n}}\n#define {6}({4}) "
                  "{6}_with({4}{5})\n",
                  type_name(expression.numeric()), declared, body, instructions.size() - 1, passed,
                  constants, function));
}

}  // namespace clnn
