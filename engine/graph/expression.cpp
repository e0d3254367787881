#include "clnn/operators.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/base/error.h"
#include "engine/graph/reference.h"

namespace clnn {
namespace {

enum class Typing { same, real_only, gives_real, gives_integer };

using Arguments = std::array<double, 3>;

struct OpcodeRow {
  std::string_view name;
  int arity;
  Typing typing;
  double (*compute)(Arguments x);
};

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double truth(bool value) { return value ? 1 : 0; }

constexpr OpcodeRow kOpcodes[] = {
    {"operand", 0, Typing::same, nullptr},
    {"constant", 0, Typing::same, nullptr},
    {"neg", 1, Typing::same, [](Arguments x) { return -x[0]; }},
    {"abs", 1, Typing::same, [](Arguments x) { return std::abs(x[0]); }},
    {"sign", 1, Typing::same, [](Arguments x) { return truth(x[0] > 0) - truth(x[0] < 0); }},
    {"sqrt", 1, Typing::real_only, [](Arguments x) { return std::sqrt(x[0]); }},
    {"exp", 1, Typing::real_only, [](Arguments x) { return std::exp(x[0]); }},
    {"log", 1, Typing::real_only, [](Arguments x) { return std::log(x[0]); }},
    {"sigmoid", 1, Typing::real_only, [](Arguments x) { return sigmoid(x[0]); }},
    {"silu", 1, Typing::real_only, [](Arguments x) { return x[0] * sigmoid(x[0]); }},
    {"tanh", 1, Typing::real_only, [](Arguments x) { return std::tanh(x[0]); }},
    {"erf", 1, Typing::real_only, [](Arguments x) { return std::erf(x[0]); }},
    {"sin", 1, Typing::real_only, [](Arguments x) { return std::sin(x[0]); }},
    {"cos", 1, Typing::real_only, [](Arguments x) { return std::cos(x[0]); }},
    {"floor", 1, Typing::real_only, [](Arguments x) { return std::floor(x[0]); }},
    {"ceil", 1, Typing::real_only, [](Arguments x) { return std::ceil(x[0]); }},
    {"round", 1, Typing::real_only, [](Arguments x) { return std::nearbyint(x[0]); }},
    {"to_real", 1, Typing::gives_real, [](Arguments x) { return x[0]; }},
    {"to_integer", 1, Typing::gives_integer, [](Arguments x) { return x[0]; }},
    {"add", 2, Typing::same, [](Arguments x) { return x[0] + x[1]; }},
    {"sub", 2, Typing::same, [](Arguments x) { return x[0] - x[1]; }},
    {"mul", 2, Typing::same, [](Arguments x) { return x[0] * x[1]; }},
    {"div", 2, Typing::same, [](Arguments x) { return x[0] / x[1]; }},
    {"pow", 2, Typing::real_only, [](Arguments x) { return std::pow(x[0], x[1]); }},
    {"min", 2, Typing::same, [](Arguments x) { return std::min(x[0], x[1]); }},
    {"max", 2, Typing::same, [](Arguments x) { return std::max(x[0], x[1]); }},
    {"fmod", 2, Typing::same, [](Arguments x) { return std::fmod(x[0], x[1]); }},
    {"less", 2, Typing::gives_integer, [](Arguments x) { return truth(x[0] < x[1]); }},
    {"less_equal", 2, Typing::gives_integer, [](Arguments x) { return truth(x[0] <= x[1]); }},
    {"equal", 2, Typing::gives_integer, [](Arguments x) { return truth(x[0] == x[1]); }},
    {"where", 3, Typing::same, [](Arguments x) { return x[0] != 0 ? x[1] : x[2]; }},
};
static_assert(std::size(kOpcodes) == static_cast<size_t>(Opcode::where) + 1);

const OpcodeRow& row_of(Opcode opcode) { return kOpcodes[static_cast<int>(opcode)]; }

using Columns = std::array<const double*, 3>;

template <size_t Row>
void compute_column(Columns x, std::span<double> results) {
  if constexpr (kOpcodes[Row].arity > 0) {
    constexpr auto kCompute = kOpcodes[Row].compute;
    for (size_t i = 0; i < results.size(); ++i) results[i] = kCompute({x[0][i], x[1][i], x[2][i]});
  }
}

// A loop for each opcode, with its arithmetic inlined.
constexpr auto kColumnLoops = []<size_t... Row>(std::index_sequence<Row...>) {
  return std::array{compute_column<Row>...};
}(std::make_index_sequence<std::size(kOpcodes)>());

// With its arguments at the places that they have been moved to.
Instruction renumbered(Instruction instruction, const std::vector<int>& moved) {
  for (int& argument : std::span(instruction.arguments).first(arity_of(instruction.opcode)))
    argument = moved[argument];
  return instruction;
}

}  // namespace

std::string_view name_of(Opcode opcode) { return row_of(opcode).name; }
int arity_of(Opcode opcode) { return row_of(opcode).arity; }

Expression Expression::identity(Numeric numeric) {
  Expression expression;
  expression.operand(0, numeric);
  return expression;
}

int Expression::append(const Instruction& instruction) {
  const auto found = std::find(instructions_.begin(), instructions_.end(), instruction);
  if (found != instructions_.end()) return static_cast<int>(found - instructions_.begin());
  instructions_.push_back(instruction);
  return static_cast<int>(instructions_.size()) - 1;
}

int Expression::operand(int number, Numeric numeric) {
  return append({Opcode::operand, numeric, {number}});
}

int Expression::constant(double value, Numeric numeric) {
  return append({Opcode::constant, numeric, {}, value});
}

int Expression::apply(Opcode opcode, std::span<const int> arguments) {
  const OpcodeRow& row = row_of(opcode);
  require(row.arity > 0 && std::ssize(arguments) == row.arity, "{} takes {} arguments, not {}",
          row.name, row.arity, arguments.size());
  Instruction instruction{opcode, instructions_.at(arguments.back()).numeric};
  std::copy(arguments.begin(), arguments.end(), instruction.arguments.begin());
  for (const int argument : arguments.subspan(opcode == Opcode::where ? 1 : 0)) {
    require(instructions_.at(argument).numeric == instruction.numeric,
            "{} cannot mix integers and floating-point numbers", row.name);
  }
  require(row.typing != Typing::real_only || instruction.numeric == Numeric::real,
          "{} needs floating-point numbers", row.name);
  if (row.typing == Typing::gives_real) instruction.numeric = Numeric::real;
  if (row.typing == Typing::gives_integer) instruction.numeric = Numeric::integer;

  // Exporters write SiLU as x * sigmoid(x), and devices have a cheaper form of it.
  for (int side = 0; opcode == Opcode::mul && side < 2; ++side) {
    const Instruction& gate = instructions_[arguments[side]];
    if (gate.opcode == Opcode::sigmoid && gate.arguments[0] == arguments[1 - side]) {
      return append({Opcode::silu, Numeric::real, {arguments[1 - side]}});
    }
  }
  return append(instruction);
}

int Expression::inline_call(const Expression& other, std::span<const int> operands) {
  std::vector<int> moved;
  for (const Instruction& each : other.instructions_) {
    const Instruction instruction = renumbered(each, moved);
    const std::span arguments(instruction.arguments.data(), arity_of(instruction.opcode));
    if (instruction.opcode == Opcode::operand) {
      moved.push_back(operands[instruction.arguments[0]]);
    } else {
      moved.push_back(arguments.empty() ? append(instruction)
                                        : apply(instruction.opcode, arguments));
    }
  }
  return moved.back();
}

Expression Expression::reduced_to(int result) const {
  std::vector<bool> needed(result + 1);
  needed[result] = true;
  for (int i = result; i >= 0; --i) {
    for (int k = 0; needed[i] && k < arity_of(instructions_[i].opcode); ++k) {
      needed[instructions_[i].arguments[k]] = true;
    }
  }
  Expression reduced;
  std::vector<int> moved(result + 1);
  for (int i = 0; i <= result; ++i) {
    if (needed[i]) moved[i] = reduced.append(renumbered(instructions_[i], moved));
  }
  return reduced;
}

bool Expression::is_identity() const { return *this == identity(numeric()); }

bool Expression::is_all_real() const {
  return std::all_of(instructions_.begin(), instructions_.end(),
                     [](const Instruction& each) { return each.numeric == Numeric::real; });
}

std::string Expression::summary() const {
  std::string text;
  for (const Instruction& instruction : instructions_) {
    if (arity_of(instruction.opcode) == 0) continue;
    if (!text.empty()) text += '+';
    text += name_of(instruction.opcode);
  }
  return text;
}

double Expression::evaluate(std::span<const double> operands, std::vector<double>& scratch) const {
  return evaluate_many(*this, operands, 1, scratch)[0];
}

std::span<const double> evaluate_many(const Expression& expression,
                                      std::span<const double> operands, size_t count,
                                      std::vector<double>& scratch) {
  const std::vector<Instruction>& instructions = expression.instructions();
  scratch.resize(instructions.size() * count);
  for (size_t i = 0; i < instructions.size(); ++i) {
    const auto& [opcode, numeric, from, constant] = instructions[i];
    const std::span results = std::span(scratch).subspan(i * count, count);
    if (opcode == Opcode::operand) {
      std::ranges::copy(operands.subspan(from[0] * count, count), results.begin());
      continue;
    }
    if (opcode == Opcode::constant) {
      std::ranges::fill(results, constant);
      continue;
    }
    const Columns x{&scratch[from[0] * count], &scratch[from[1] * count],
                    &scratch[from[2] * count]};
    kColumnLoops[static_cast<size_t>(opcode)](x, results);
    if (numeric == Numeric::real) {
      for (double& result : results) result = static_cast<float>(result);
      continue;
    }
    // An integer over 0 is 0, as the kernels have it.
    const bool divides = opcode == Opcode::div || opcode == Opcode::fmod;
    for (size_t k = 0; k < count; ++k)
      results[k] = divides && x[1][k] == 0 ? 0 : std::trunc(results[k]);
  }
  return std::span(scratch).last(count);
}

}  // namespace clnn
