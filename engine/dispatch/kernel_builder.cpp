#include "engine/dispatch/kernel_builder.h"

#include <algorithm>
#include <bit>

#include "engine/base/error.h"
#include "engine/passes/memory_plan.h"

namespace clnn {

using Kind = KernelParameter::Kind;

KernelBuilder::KernelBuilder(const Target& target, std::string file, int width)
    : target_(target), width_(width) {
  dispatch_.source.dialect = target.dialect;
  dispatch_.source.width = width;
  dispatch_.border_bytes = target.dialect == Dialect::glsl && width == 1 ? 0 : kOverreadBytes;
  dispatch_.source.files.push_back(std::move(file));
  dispatch_.source.inline_ptx = target.inline_ptx;
  define("WIDTH", width);
  define("ON_CPU", target.is_cpu);
  // With a required size, PoCL before 7 takes the code that it makes for a binary for that of a
  // running launch, and aborts. It specialises each launch for its size in any case.
  define("REQUIRES_GROUP_SIZE", !target.is_cpu && !target.quirks.needs_constant_grid);
  define("INLINE_PTX", dispatch_.source.inline_ptx);
  if (!target.multiprocessor.copies_asynchronously) define("TURING", 1);
}

void KernelBuilder::include(std::string file) {
  dispatch_.source.files.insert(dispatch_.source.files.end() - 1, std::move(file));
}

void KernelBuilder::application_text(std::string text) {
  dispatch_.source.application_text = std::move(text);
}

void KernelBuilder::define(std::string_view name, int64_t value) {
  define_text(name, std::to_string(value));
}

void KernelBuilder::define_text(std::string_view name, std::string_view text) {
  dispatch_.source.constants += fmt::format("#define {} {}\n", name, text);
}

void KernelBuilder::shared_array(std::string type, std::string name, int64_t size) {
  dispatch_.source.shared_arrays.push_back({std::move(type), std::move(name), size});
}

void KernelBuilder::integer(std::string name, int64_t value) {
  require(std::abs(value) <= kMaxElements, "the tensors are too large for 32-bit indices");
  dispatch_.source.parameters.push_back({Kind::integer, std::move(name)});
  dispatch_.arguments.emplace_back(static_cast<int32_t>(value));
}

void KernelBuilder::real(std::string name, float value) {
  dispatch_.source.parameters.push_back({Kind::real, std::move(name)});
  dispatch_.arguments.emplace_back(value);
}

void KernelBuilder::divisor(const std::string& name, int64_t value) {
  const int shift = std::bit_width(static_cast<uint64_t>(value - 1));
  const auto multiplier = static_cast<uint32_t>(ceil_div(int64_t{1} << (31 + shift), value));
  integer(name, value);
  dispatch_.source.parameters.push_back({Kind::integer, name + "_multiplier"});
  dispatch_.arguments.emplace_back(std::bit_cast<int32_t>(multiplier));
  integer(name + "_shift", shift);
  generate(
      fmt::format("#define over_{0}(n) fast_divide(n, {0}, {0}_multiplier, {0}_shift)\n"
                  "#define modulo_{0}(n) ((n) - over_{0}(n) * {0})\n",
                  name));
}

void KernelBuilder::tensor(KernelParameter parameter, Argument argument) {
  const bool real = numeric_of(parameter.type) == Numeric::real;
  const bool typed = real || target_.dialect == Dialect::glsl;  // OpenCL's pointers have a type.
  const auto accessor = [&](std::string_view verb, std::string_view last) {
    generate(fmt::format("#define {0}_{1}(at{3}) {0}_{2}({1}_data, {1}_offset + (at){3})\n", verb,
                         parameter.name, typed ? name_of(parameter.type) : "integer", last));
  };
  if (parameter.kind == Kind::input) {
    accessor("load", "");
    if (real) accessor("load_vector", "");
    if (real) accessor("load_vector_or_zero", ", wanted");
  } else {
    accessor("store", ", x");
    if (real) accessor("store_vector", ", x");
  }
  dispatch_.source.parameters.push_back(std::move(parameter));
  dispatch_.arguments.push_back(std::move(argument));
}

void KernelBuilder::quantized_tensor(Kind kind, const std::string& name, const TensorView& view) {
  const Quantization grid = view.quantization.value();
  constexpr const char* kLoads =
      "#define load_{0}(at) ((to_float({0}_data[{0}_offset + (at)]) - {0}_zero) * {0}_scale)\n"
      "#define load_vector_{0}(at) (load_levels({0}_data + ({0}_offset + (at)), {0}_zero) * "
      "{0}_scale)\n"
      "#define load_vector_or_zero_{0}(at, wanted) ((wanted) ? load_vector_{0}(at) : "
      "splat(0.0f))\n";
  constexpr const char* kStores =
      "#define store_{0}(at, x) ({0}_data[{0}_offset + (at)] = to_level((x) * {0}_scale + "
      "{0}_zero))\n"
      "#define levels_of_{0}(x) pack_levels((x) * {0}_scale + {0}_zero)\n"
      "#define store_vector_{0}(at, x) store_levels({0}_data + ({0}_offset + (at)), "
      "levels_of_{0}(x))\n";
  generate(fmt::format(fmt::runtime(kind == Kind::input ? kLoads : kStores), name));
  dispatch_.source.has_levels = true;
  real(name + "_scale", kind == Kind::input ? grid.scale : 1 / grid.scale);
  real(name + "_zero", static_cast<float>(grid.zero_point));
  dispatch_.source.parameters.push_back({kind, name, view.type});
  dispatch_.arguments.emplace_back(StorageArgument{view.storage, view.offset});
}

void KernelBuilder::input(const std::string& name, const TensorView& view) {
  if (view.quantization) return quantized_tensor(Kind::input, name, view);
  if (!view.constant) {
    return tensor({Kind::input, name, view.type}, StorageArgument{view.storage, view.offset});
  }
  // The view may have gained leading axes, and be broadcast along the constant's extents of 1.
  const Shape& shape = view.constant->shape();
  const Packing packing{view.type,
                        Shape(view.strides.end() - std::ssize(shape), view.strides.end())};
  int64_t elements = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    elements += (shape[axis] - 1) * packing.strides[axis];
  ConstantArgument bytes(elements * size_of(view.type) + dispatch_.border_bytes);
  view.constant->pack(packing, bytes);
  tensor({Kind::input, name, view.type}, std::move(bytes));
}

void KernelBuilder::output(const std::string& name, const TensorView& view) {
  if (dispatch_.source.inline_ptx) define("HALF_RESULT", view.type == DataType::f16);
  if (view.quantization) {
    define("BYTE_RESULT", 1);
    return quantized_tensor(Kind::output, name, view);
  }
  tensor({Kind::output, name, view.type}, StorageArgument{view.storage, view.offset});
}

void KernelBuilder::constant(const std::string& name, const HostTensor& tensor, DataType type) {
  this->tensor({Kind::input, name, type}, tensor.to_bytes(type));
}

void KernelBuilder::constant(const std::string& name, ConstantArgument bytes, DataType type) {
  tensor({Kind::input, name, type}, std::move(bytes));
}

void KernelBuilder::image(const std::string& name) {
  generate(fmt::format("#define load_{0}(at) load_texel({0}_data, {0}_offset, at)\n", name));
  dispatch_.source.parameters.push_back({Kind::image, name});
  dispatch_.arguments.emplace_back(StorageArgument{});
}

void KernelBuilder::locate(const Shape& shape, std::vector<Located> views) {
  Shape extents = shape;
  collapse_axes(extents, views);
  // Most tensors collapse to two axes or fewer, and so share a binary.
  while (extents.size() < 2) {
    extents.push_back(1);
    for (Located& each : views) each.view.strides.push_back(0);
  }
  std::string code = fmt::format("#define LOCATE(n) int rest{} = (n);", extents.size());
  for (size_t axis = extents.size(); axis-- > 0;) {
    divisor(fmt::format("extent{}", axis), extents[axis]);
    code += fmt::format(
        " int rest{0} = over_extent{0}(rest{1}); int index{0} = rest{1} - rest{0} * extent{0};",
        axis, axis + 1);
  }
  for (const auto& [name, view] : views) {
    integer(name + "_sample_stride", view.sample_stride);
    code += fmt::format(" int {0}_at = rest0 * {0}_sample_stride", name);
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      integer(fmt::format("{}_stride{}", name, axis), view.strides[axis]);
      code += fmt::format(" + index{1} * {0}_stride{1}", name, axis);
    }
    code += ";";
  }
  generate(code + "\n");
}

Dispatch KernelBuilder::over_items(int64_t outer_count, int64_t inner_count) {
  include("prelude/items.h");
  divisor("outer_count", outer_count);
  divisor("inner_count", inner_count);
  if (target_.is_cpu) {
    const int64_t chunk = cpu_chunk(target_, outer_count, inner_count * width_);
    integer("outer_chunk", chunk);
    return over_chunks([=](int samples) { return ceil_div(samples * outer_count, chunk); });
  }
  const int group_size = default_group_size(target_);
  return finish(group_size, [=](int samples) {
    return ceil_div(samples * outer_count * inner_count, group_size);
  });
}

Dispatch KernelBuilder::over_chunks(std::function<int64_t(int)> chunks) {
  Dispatch dispatch = finish(1, chunks);
  // Only an entry point may declare local arrays, and an application's may call get_group_id.
  if (!target_.quirks.needs_constant_grid || !dispatch.source.shared_arrays.empty() ||
      !dispatch.source.application_text.empty())
    return dispatch;

  // One grid for all launches lets old PoCL run a kernel on several queues at once: see Turns. It
  // is wide, so that the driver deals it out in small shares and a slow core gets fewer.
  const size_t fixed = size_t{96} * target_.compute_units;
  dispatch.source.walks_groups = true;
  dispatch.grid = [fixed, chunks = std::move(chunks)](int samples) {
    const auto walked = static_cast<size_t>(chunks(samples));
    return Grid{.groups = {walked > 0 ? fixed : 0, 1, 1}, .walked_groups = walked};
  };
  return dispatch;
}

Dispatch KernelBuilder::finish(int group_size, std::function<int64_t(int)> groups) {
  define("GROUP_SIZE", group_size);
  dispatch_.grid = [group_size, groups = std::move(groups)](int samples) {
    return Grid{{static_cast<size_t>(groups(samples)), 1, 1}, static_cast<size_t>(group_size)};
  };
  return std::move(dispatch_);
}

int vector_width(const Target& target, int64_t channels) {
  if (target.is_cpu) return round_up(channels, 16) == round_up(channels, 8) ? 16 : 8;
  return target.vector_width;
}

int default_group_size(const Target& target) {
  return target.is_cpu ? 1
                       : static_cast<int>(std::bit_floor<unsigned>(
                             std::min(target.max_group_size, target.group_size_hint)));
}

int64_t cpu_chunk(const Target& target, int64_t count, int64_t elements) {
  // Several work-items for each core even out the load; a few thousand elements pay for one.
  return std::max(ceil_div(count, 8 * target.compute_units), ceil_div(1024, elements));
}

bool reads_vectors(const Target& target, const TensorView& view, size_t axis, int width) {
  return is_aligned(view, axis, target.is_cpu ? 1 : width);
}

int64_t writable_extent(const Target& target, const TensorView& view, size_t axis, int width) {
  if (!reads_vectors(target, view, axis, width)) return 0;
  return view.shape[axis] + (view.strides[axis] == 1 ? view.spare : 0);
}

void collapse_axes(Shape& shape, std::vector<Located>& views) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    const bool joins_next =
        axis + 1 < shape.size() &&
        std::all_of(views.begin(), views.end(), [&](const Located& each) {
          return each.view.strides[axis] == each.view.strides[axis + 1] * shape[axis + 1];
        });
    if (shape[axis] != 1 && !joins_next) continue;
    if (joins_next) shape[axis + 1] *= shape[axis];
    shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
    for (Located& each : views)
      each.view.strides.erase(each.view.strides.begin() + static_cast<ptrdiff_t>(axis));
  }
  for (Located& each : views) each.view.shape = shape;
}

}  // namespace clnn
