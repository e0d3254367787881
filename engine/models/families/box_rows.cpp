// Detectors that give finished rows, each with a box, a score and a class.

#include "engine/models/candidates.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

// Whether the column holds whole numbers that an ArgMax or a suppression has chosen.
bool is_class_number(Value rows, int64_t column) {
  Origin origin = origin_of(rows, {0, column});
  while (!origin.is_whole && is<op::Gather>(origin.layer->op))
    origin = origin_of({rows.topology(), origin.layer->inputs[0]});
  return origin.is_whole;
}

// DeepStream's parsers want a row for each anchor, and suppress them themselves.
std::optional<Fit> fit_deepstream(const Evidence& evidence) {
  const auto rows = as_rows(evidence.outputs[0]);
  if (evidence.outputs.size() != 1 || !rows || rows->extent(1) != 6) return {};
  const int64_t count = rows->extent(0);
  const bool is_grid = is_cell_count(count, evidence.input) ||
                       (count % 3 == 0 && is_cell_count(count / 3, evidence.input));
  // YOLOX decodes with Exp, and wants other pixels.
  return is_grid && is_class_number(*rows, 5) && !evidence.uses("TopK") && !evidence.uses("Exp")
             ? Fit{Strength::graph, "each anchor has a box, its best score and that class"}
             : Fit{};
}

Head head_deepstream(const Evidence& evidence) {
  const Value rows = as_rows(evidence.outputs[0]).value();
  return finished_head(evidence, slice(rows, 1, 0, 4), slice(rows, 1, 4, 1), slice(rows, 1, 5, 1));
}

// The picture's number in its batch, the corners, and then class and score in either order.
std::optional<Value> flat_rows(const Evidence& evidence) {
  const Value output = evidence.outputs[0];
  if (evidence.outputs.size() != 1 || output.rank() < 2 || output.rank() > 3 ||
      output.shape().back() != 7 || output.numeric() != Numeric::real || output.size() == 0) {
    return {};
  }
  return reshape(output, {output.size() / 7, 7});
}

template <int64_t kClass>
std::optional<Fit> fit_flat(const Evidence& evidence) {
  const auto rows = flat_rows(evidence);
  if (!rows) return {};
  const bool is_chosen = evidence.outputs[0].rank() == 2 || evidence.uses("NonMaxSuppression");
  if (!is_chosen || !is_class_number(*rows, kClass) || is_class_number(*rows, 11 - kClass))
    return Fit{};
  return Fit{Strength::graph, kClass == 5 ? "each row has a picture, a box, a class and a score"
                                          : "each row has a picture, a box, a score and a class"};
}

template <int64_t kClass>
Head head_flat(const Evidence& evidence) {
  const Value rows = flat_rows(evidence).value();
  Value scores = slice(rows, 1, 11 - kClass, 1);
  // After a suppression in the graph, the rows that are not in use hold anything.
  for (const Port& port : rows.topology().outputs()) {
    if (port.name != shape_output_name(evidence.output_name(0))) continue;
    const Value shape(rows.topology(), port.node);
    HostTensor numbers({rows.extent(0), 1}, Numeric::integer);
    for (int64_t row = 0; row < numbers.size(); ++row) numbers.set(row, static_cast<double>(row));
    const Value is_used = compute(Opcode::less, {rows.make_constant(std::move(numbers)),
                                                 slice(shape, 0, shape.size() - 2, 1)});
    scores = compute(Opcode::where, {is_used, scores, scores.make_scalar(-1)});
  }
  return finished_head(evidence, slice(rows, 1, 1, 4), scores, slice(rows, 1, kClass, 1));
}

}  // namespace

std::vector<Family> row_families() {
  return {
      {"yolo-deepstream", Task::detect, kYoloRecipe, 0.25F, 0.45F, fit_deepstream, head_deepstream},
      {"yolo-flat", Task::detect, kYoloRecipe, 0.25F, 1, fit_flat<5>, head_flat<5>},
      {"yolo-nas-flat", Task::detect, kYoloRecipe, 0.25F, 1, fit_flat<6>, head_flat<6>},
  };
}

}  // namespace clnn
