#include "engine/dispatch/families/all.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

// Adds the three tensors, and gives the number of tiles of `tile_rows` rows in a sample.
int64_t add_matrices(KernelBuilder& kernel, const Step& step, int tile_rows) {
  const TensorView& a = step.inputs[0];
  const TensorView& b = step.inputs[1];
  const size_t column_axis = a.shape.size() - 1;
  const size_t row_axis = column_axis - 1;
  const int64_t row_tiles = ceil_div(a.shape[row_axis], tile_rows);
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
  return element_count(stack) * row_tiles;
}

Dispatch dispatch(const Problem& problem, const Parameters& /*parameters*/) {
  KernelBuilder kernel(problem.target, "portable/matmul.cl", vector_width(problem.target, 16));
  const int64_t row_tiles = add_matrices(kernel, problem.step, problem.target.is_cpu ? 6 : 4);
  return kernel.over_items(row_tiles, ceil_div(problem.step.output.shape.back(), kernel.width()));
}

std::string_view reject_mma(const Problem& problem) {
  const Step& step = problem.step;
  if (!problem.target.has(MatrixUnit::Instruction::mma_sync)) return "needs tensor cores";
  if (step.inputs[0].type != DataType::f16 || step.inputs[1].type != DataType::f16)
    return "reads FP16 only";
  const Shape& shape = step.output.shape;
  return shape.back() * shape[shape.size() - 2] < 256 ? "would leave most of its tile empty" : "";
}

Dispatch dispatch_mma(const Problem& problem, const Parameters& /*parameters*/) {
  constexpr int kTile = 64;
  KernelBuilder kernel(problem.target, "nvidia/matmul_mma.cl", 2);
  const int64_t column_tiles = ceil_div(problem.step.output.shape.back(), kTile);
  const int64_t tiles = add_matrices(kernel, problem.step, kTile) * column_tiles;
  kernel.divisor("column_tiles", column_tiles);
  return kernel.finish(128, [=](int samples) { return samples * tiles; });
}

}  // namespace

const KernelFamily kMatMul{.name = "matmul",
                           .implements = is<op::MatMul>,
                           .dispatch = dispatch,
                           .takes_any_group_size = true};
const KernelFamily kMatMulMma{.name = "matmul_mma",
                              .implements = is<op::MatMul>,
                              .rejection = reject_mma,
                              .cost = [](const Problem&, const Parameters&) { return -1.0; },
                              .dispatch = dispatch_mma};

}  // namespace clnn
