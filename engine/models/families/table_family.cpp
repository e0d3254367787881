#include "engine/models/families/table_family.h"

#include "engine/models/box_decoder.h"

namespace clnn {
namespace {

std::optional<BoxTable> table_of(const TableRow& row, const Evidence& evidence) {
  for (const BoxLayout& layout : row.layouts(evidence)) {
    if (auto table = tabulate(evidence, with_fields(layout, evidence.side_file.decoder)))
      return table;
  }
  return {};
}

}  // namespace

Family table_family(const TableRow& row) {
  return {row.preset,
          Task::detect,
          row.recipe,
          row.threshold,
          row.iou_threshold,
          [row](const Evidence& evidence) -> std::optional<Fit> {
            const std::optional<BoxTable> table = table_of(row, evidence);
            if (!table) return {};
            const bool names_disagree =
                !evidence.names.empty() && std::ssize(evidence.names) != table->class_count() &&
                std::ssize(evidence.names) != (*table)[BoxLayout::Field::scores].extent(1);
            return names_disagree ? Fit{} : row.tells(evidence, *table);
          },
          [row](const Evidence& evidence) {
            Head head = table_head(evidence, table_of(row, evidence).value());
            if (row.label != nullptr && head.class_count == 1) head.labels = {row.label};
            return head;
          },
          /*takes_decoder=*/true};
}

bool has_one_origin(Value columns) {
  return origin_of(columns).layer == origin_of(columns, {0, columns.extent(1) - 1}).layer;
}

}  // namespace clnn
