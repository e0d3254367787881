#include "engine/library/families/all.h"
#include "engine/library/rows.h"

namespace clnn {
namespace {

Dispatch dispatch(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const TensorView& a = step.inputs[0];
  const TensorView& b = step.inputs[1];
  const size_t column_axis = a.shape.size() - 1;
  const size_t row_axis = column_axis - 1;
  const int64_t columns = b.shape[column_axis];
  const int tile_rows = problem.device.is_cpu() ? 6 : 4;
  const int64_t row_tiles = ceil_div(a.shape[row_axis], tile_rows);

  KernelBuilder kernel(problem.device, "portable/matmul.cl", vector_width(problem.device, 16));
  kernel.define("TILE_ROWS", tile_rows);
  kernel.input("a", a);
  kernel.input("b", b);
  add_channel_output(kernel, step.output, column_axis);
  kernel.integer("rows", a.shape[row_axis]);
  kernel.integer("depth", a.shape[column_axis]);
  kernel.divisor("row_tiles", row_tiles);
  kernel.integer("a_row_stride", a.strides[row_axis]);
  kernel.integer("a_depth_stride", a.strides[column_axis]);
  kernel.integer("b_depth_stride", b.strides[row_axis]);
  kernel.integer("dst_row_stride", step.output.strides[row_axis]);
  const Shape stack = with_extent(with_extent(a.shape, row_axis, 1), column_axis, 1);
  kernel.locate(stack, {{"a", a}, {"b", b}, {"dst", step.output}});
  return kernel.over_items(element_count(stack) * row_tiles, ceil_div(columns, kernel.width()));
}

}  // namespace

const KernelFamily kMatMul{.name = "matmul", .implements = is<op::MatMul>, .dispatch = dispatch};

}  // namespace clnn
