#include "engine/dispatch/layer_geometry.h"

#include "engine/base/error.h"
#include "engine/dispatch/expression_code.h"
#include "engine/graph/quantization.h"

namespace clnn {
namespace {

// NAME_row(n) is where row n starts, with the rows of all samples numbered through.
void add_row_accessor(KernelBuilder& kernel, const std::string& name, const TensorView& view,
                      size_t axis) {
  const int64_t rows = element_count(with_extent(view.shape, axis, 1));
  const int64_t stride = row_stride(view, axis).value();
  kernel.divisor(name + "_rows", rows);
  kernel.integer(name + "_row_stride", stride);
  kernel.integer(name + "_sample_gap", view.sample_stride - rows * stride);
  kernel.generate(fmt::format(
      "#define {0}_row(n) ((n) * {0}_row_stride + over_{0}_rows(n) * {0}_sample_gap)\n", name));
}

// The same for an operand that is broadcast along some of the axes of the rows.
void add_uneven_row_accessor(KernelBuilder& kernel, const std::string& name, const TensorView& view,
                             size_t axis) {
  Shape extents = with_extent(view.shape, axis, 1);
  std::vector<Located> collapsed{{name, view}};
  collapse_axes(extents, collapsed);
  std::string rest = "n";
  std::string sum;
  for (size_t i = extents.size(); i-- > 0;) {
    kernel.divisor(fmt::format("{}_extent{}", name, i), extents[i]);
    if (const int64_t stride = collapsed[0].view.strides[i]; stride != 0) {
      kernel.integer(fmt::format("{}_stride{}", name, i), stride);
      sum += fmt::format("modulo_{0}_extent{1}({2}) * {0}_stride{1} + ", name, i, rest);
    }
    rest = fmt::format("over_{}_extent{}({})", name, i, rest);
  }
  kernel.integer(name + "_sample_stride", view.sample_stride);
  kernel.generate(
      fmt::format("#define {0}_row(n) ({1}{2} * {0}_sample_stride)\n", name, sum, rest));
}

// Without the last clamps, if storing the result does as much.
Expression unclamped(const Expression& epilogue, const std::optional<Quantization>& grid) {
  const std::vector<Instruction>& all = epilogue.instructions();
  const Instruction& last = all.back();
  if (!grid || (last.opcode != Opcode::min && last.opcode != Opcode::max)) return epilogue;
  const Instruction& bound = all[last.arguments[1]];
  const double inside = last.opcode == Opcode::min ? most_of(*grid) - bound.constant
                                                   : bound.constant - least_of(*grid);
  if (bound.opcode != Opcode::constant || inside >= grid->scale / 2) return epilogue;
  return unclamped(epilogue.reduced_to(last.arguments[0]), grid);
}

void add_epilogue(KernelBuilder& kernel, const Step& step, size_t axis) {
  const Expression* epilogue = epilogue_of(step.op);
  if (epilogue == nullptr) return kernel.generate("#define EPILOGUE(sum, row, channel) (sum)\n");
  std::vector<Numeric> operands{Numeric::real};
  std::string call = "sum";
  std::string fetches;
  std::string call_without_last;
  for (size_t i = kFirstEpilogueInput; i < step.inputs.size(); ++i) {
    const std::string name = fmt::format("operand{}", operands.size());
    kernel.input(name, step.inputs[i]);
    const TensorView view = expanded(step.inputs[i], step.output.shape);
    (row_stride(view, axis) ? add_row_accessor : add_uneven_row_accessor)(kernel, name, view, axis);
    call_without_last = call;
    call += fmt::format(", load_vector_{0}({0}_row(row) + (channel))", name);
    fetches += fmt::format(" fetch_early({0}_data + {0}_offset + {0}_row(row) + (channel));", name);
    operands.push_back(Numeric::real);
  }
  if (kernel.target().is_cpu || kernel.target().inline_ptx)
    kernel.generate("#define FETCH_OPERANDS(row, channel)" + fetches + "\n");
  if (kernel.target().inline_ptx && operands.size() > 1) {
    kernel.generate(fmt::format(
        "#define LAST_OPERAND(row, channel) ({0}_data + ({0}_offset + {0}_row(row) + (channel)))\n"
        "#define EPILOGUE_WITH(sum, row, channel, last) compute({1}, last)\n",
        fmt::format("operand{}", operands.size() - 1), call_without_last));
  }
  add_expression(kernel, unclamped(*epilogue, step.output.quantization), operands);
  kernel.generate(fmt::format("#define EPILOGUE(sum, row, channel) compute({})\n", call));
}

HostTensor padded_parts(const HostTensor& values, int64_t multiple, int64_t parts) {
  const int64_t part = values.size() / parts;
  HostTensor padded({parts, round_up(part, multiple)});
  for (int64_t i = 0; i < values.size(); ++i)
    padded.copy(i / part * round_up(part, multiple) + i % part, values, i);
  return padded;
}

}  // namespace

Geometry geometry_of(const Step& step) {
  const Shape& in = step.inputs[0].shape;
  const Shape& out = step.output.shape;
  if (is<op::Dense>(step.op)) {
    const int64_t rows = element_count(in, 0, in.size() - 1);
    return {1, in.back(), 1, rows, out.back(), 1, rows};
  }
  Geometry geometry{in[0], in[1], in[2], in[3], out[1], out[2], out[3]};
  if (const auto* conv = std::get_if<op::Conv>(&step.op)) {
    geometry.y = conv->y;
    geometry.x = conv->x;
    geometry.groups = conv->groups;
  } else if (const auto* separable = std::get_if<op::SeparableConv>(&step.op)) {
    geometry.y = separable->depthwise.y;
    geometry.x = separable->depthwise.x;
  } else if (const auto* pool = std::get_if<op::Pool>(&step.op)) {
    geometry.y = pool->y;
    geometry.x = pool->x;
  }
  return geometry;
}

std::optional<float> norm_epsilon_of(const Step& step) {
  const auto* dense = std::get_if<op::Dense>(&step.op);
  return dense != nullptr ? dense->norm_epsilon : std::nullopt;
}

Weights::Weights(const HostTensor& tensor)
    : values_(tensor.reals()),
      channels_(tensor.shape()[0]),
      depth_(tensor.shape()[1]),
      taps_(std::ssize(values_) / (channels_ * depth_)) {}

void add_bias(KernelBuilder& kernel, const Step& step, int64_t tile, int64_t groups) {
  kernel.constant("bias", padded_parts(*step.inputs[2].constant, tile, groups), DataType::f32);
}

void add_depthwise(KernelBuilder& kernel, const Geometry& geometry, const Filter& filter,
                   int tile_y, int tile_x) {
  kernel.include("prelude/depthwise.h");
  for (const auto& [suffix, window] : {std::pair("_Y", geometry.y), std::pair("_X", geometry.x)}) {
    kernel.define(std::string("WINDOW") + suffix, window.size);
    kernel.define(std::string("STRIDE") + suffix, window.stride);
    kernel.define(std::string("DILATION") + suffix, window.dilation);
  }
  kernel.define("TILE_Y", tile_y);
  kernel.define("TILE_X", tile_x);
  kernel.integer("pad_y", geometry.y.pad_before);
  kernel.integer("pad_x", geometry.x.pad_before);
  kernel.divisor("bands", ceil_div(geometry.height, tile_y));

  const int width = kernel.width();
  const Weights weights(filter.weights);
  // On a GPU, neighbouring work-items take neighbouring channels, and should share cache lines.
  const int block = kernel.target().is_cpu ? width : 64;
  kernel.define("FILTER_BLOCK", block);
  HostTensor packed({ceil_div(geometry.in_channels, block), geometry.taps(), block});
  for (int64_t i = 0; i < packed.size(); ++i) {
    packed.set(i, weights.at(i / block / geometry.taps() * block + i % block,
                             i / block % geometry.taps(), 0));
  }
  kernel.constant("filter", packed, filter.stored_as);
  kernel.constant("filter_bias", padded_parts(filter.bias, width, 1), DataType::f32);
}

void add_channel_output(KernelBuilder& kernel, const TensorView& view, size_t axis) {
  const int64_t writable = writable_extent(kernel.target(), view, axis, kernel.width());
  // On a CPU a binary costs more than a branch.
  const bool both = kernel.target().is_cpu;
  kernel.include("prelude/rows.h");
  kernel.define("STORE_VECTORS", both || writable >= kernel.width());
  kernel.define("STORE_LANES", both || writable < round_up(view.shape[axis], kernel.width()));
  if (kernel.width() == 16 && view.type == DataType::f32) kernel.define("SIXTEEN_FLOATS", 1);
  kernel.output("dst", view);
  kernel.integer("channels", view.shape[axis]);
  kernel.integer("dst_writable", writable);
  kernel.integer("dst_channel_stride", view.strides[axis]);
}

void add_rows(KernelBuilder& kernel, const Step& step) {
  const Geometry geometry = geometry_of(step);
  const size_t axis = channel_axis(step.op, step.output.shape.size());
  kernel.input("src", step.inputs[0]);
  add_row_accessor(kernel, "src", step.inputs[0], axis);
  add_channel_output(kernel, step.output, axis);
  add_row_accessor(kernel, "dst", step.output, axis);
  kernel.integer("in_height", geometry.in_height);
  kernel.integer("in_width", geometry.in_width);
  kernel.divisor("out_height", geometry.height);
  kernel.divisor("out_width", geometry.width);
  add_epilogue(kernel, step, axis);
}

void add_windows(KernelBuilder& kernel, const Geometry& geometry) {
  for (const auto& [suffix, window] : {std::pair("_y", geometry.y), std::pair("_x", geometry.x)}) {
    kernel.integer(std::string("window") + suffix, window.size);
    kernel.integer(std::string("stride") + suffix, window.stride);
    kernel.integer(std::string("dilation") + suffix, window.dilation);
    kernel.integer(std::string("pad") + suffix, window.pad_before);
  }
}

double multiply_adds(const Step& step) {
  const auto outputs = static_cast<double>(element_count(step.output.shape));
  if (is<op::MatMul>(step.op)) return outputs * static_cast<double>(step.inputs[0].shape.back());
  if (is<op::Attention>(step.op)) {
    const Shape& keys = step.inputs[1].shape;
    return (outputs + static_cast<double>(element_count(step.inputs[0].shape))) *
           static_cast<double>(keys[keys.size() - 3]);
  }
  if (epilogue_of(step.op) == nullptr) return 0;
  const Geometry geometry = geometry_of(step);
  const auto depth = static_cast<double>(geometry.depth());
  if (!is<op::SeparableConv>(step.op))
    return outputs * depth * static_cast<double>(geometry.taps());
  return depth * (outputs + static_cast<double>(geometry.rows() * geometry.taps()));
}

size_t moved_bytes(const Step& step) {
  size_t bytes = element_count(step.output.shape) * size_of(step.output.type);
  for (const TensorView& input : step.inputs) {
    if (!input.constant) bytes += element_count(input.shape) * size_of(input.type);
  }
  return bytes;
}

}  // namespace clnn
