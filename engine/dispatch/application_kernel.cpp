#include "engine/dispatch/application_kernel.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/error.h"
#include "engine/dispatch/expression_code.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

// What the step computes from its operands one element at a time, if anything.
const Expression* expression_of(const Operator& op) {
  const auto* elementwise = std::get_if<op::Elementwise>(&op);
  return elementwise != nullptr ? &elementwise->expression : epilogue_of(op);
}

std::map<std::string, double> attributes_of(const Operator& op) {
  const auto of = []<typename Op>(const Op& each) {
    std::map<std::string, double> values;
    if constexpr (std::is_same_v<Op, op::Custom>) values = each.attributes;
    if constexpr (requires { each.axis; }) values["axis"] = static_cast<double>(each.axis);
    if constexpr (requires { each.kind; }) values["kind"] = static_cast<int>(each.kind);
    if constexpr (requires { each.epsilon; }) values["epsilon"] = each.epsilon;
    if constexpr (requires { each.groups; }) values["groups"] = static_cast<double>(each.groups);
    return values;
  };
  return std::visit(of, op);
}

std::string type_rejection(const TensorArgument& argument, const TensorView& view) {
  if (!argument.type || *argument.type == view.type) return {};
  return fmt::format("takes {} as {}, not {}", argument.name, name_of(*argument.type),
                     name_of(view.type));
}

std::string window_rejection(const ApplicationKernel& kernel, const Step& step) {
  if (!kernel.filter_size && !kernel.stride && !kernel.dilation) return {};
  if (!is<op::Conv, op::Pool>(step.op)) return "is for a filter, and there is none";
  const Geometry geometry = geometry_of(step);
  const struct {
    const char* name;
    const std::optional<ApplicationKernel::Pair>& wanted;
    int64_t op::Window::* field;
  } demands[] = {{"filter size", kernel.filter_size, &op::Window::size},
                 {"stride", kernel.stride, &op::Window::stride},
                 {"dilation", kernel.dilation, &op::Window::dilation}};
  for (const auto& [name, wanted, field] : demands) {
    const ApplicationKernel::Pair actual{geometry.y.*field, geometry.x.*field};
    if (wanted && *wanted != actual) {
      return fmt::format("needs a {} of {}x{}, not {}x{}", name, (*wanted)[0], (*wanted)[1],
                         actual[0], actual[1]);
    }
  }
  return {};
}

void describe_tensor(KernelBuilder& builder, const std::string& name, const TensorView& view) {
  builder.integer(name + "_sample_stride", view.sample_stride);
  std::string steps;
  for (size_t axis = view.shape.size(); axis-- > 0;) {
    builder.integer(fmt::format("{}_extent{}", name, axis), view.shape[axis]);
    builder.integer(fmt::format("{}_stride{}", name, axis), view.strides[axis]);
    std::string rest = "(n)";
    for (size_t inner = axis + 1; inner < view.shape.size(); ++inner)
      rest += fmt::format(" / {}_extent{}", name, inner);
    steps += fmt::format(" + {0} % {1}_extent{2} * {1}_stride{2}", rest, name, axis);
  }
  builder.generate(
      fmt::format("#define {0}_at(sample, n) ((sample) * {0}_sample_stride{1})\n", name, steps));
}

int64_t item_count(ParallelScheme scheme, const Step& step) {
  const Shape& shape = step.output.shape;
  if (scheme == ParallelScheme::sample || shape.empty()) return 1;
  if (scheme == ParallelScheme::element) return element_count(shape);
  const size_t last = shape.size() - 1;
  const size_t whole =
      scheme == ParallelScheme::row ? last : std::min(channel_axis(step.op, shape.size()), last);
  return element_count(with_extent(shape, whole, 1));
}

}  // namespace

std::string rejection(const ApplicationKernel& kernel, const Problem& problem) {
  const Step& step = problem.step;
  if (kernel.operation != operation_name(step.op))
    return fmt::format("is for {}", kernel.operation);
  const Expression* expression = expression_of(step.op);
  const std::string fused =
      expression != nullptr && !expression->is_identity() ? expression->summary() : "";
  if (kernel.fused != "*" && kernel.fused != fused) {
    return fmt::format("fuses \"{}\", not \"{}\"", kernel.fused, fused);
  }
  if (kernel.inputs.size() != step.inputs.size()) {
    return fmt::format("takes {} inputs, not {}", kernel.inputs.size(), step.inputs.size());
  }
  for (size_t i = 0; i <= step.inputs.size(); ++i) {
    std::string reason = i < step.inputs.size() ? type_rejection(kernel.inputs[i], step.inputs[i])
                                                : type_rejection(kernel.output, step.output);
    if (!reason.empty()) return reason;
  }
  const std::map<std::string, double> attributes = attributes_of(step.op);
  for (const AttributeArgument& attribute : kernel.attributes) {
    if (!attribute.otherwise && !attributes.contains(attribute.name)) {
      return fmt::format("needs the attribute {}", attribute.name);
    }
  }
  if (kernel.group_size > problem.target.max_group_size) {
    return fmt::format("needs groups of {}, and the device's limit is {}", kernel.group_size,
                       problem.target.max_group_size);
  }
  return window_rejection(kernel, step);
}

Dispatch dispatch_application(const ApplicationKernel& kernel, const Problem& problem) {
  const Step& step = problem.step;
  KernelBuilder builder(problem.target, "prelude/application.h", 1);
  std::vector<Numeric> operands;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const TensorView& view = step.inputs[i];
    const bool broadcast = is<op::Elementwise>(step.op);
    builder.input(kernel.inputs[i].name, view);
    describe_tensor(builder, kernel.inputs[i].name,
                    broadcast ? expanded(view, step.output.shape) : view);
    if (broadcast || i == 0 || i >= kFirstEpilogueInput) operands.push_back(numeric_of(view.type));
  }
  builder.output(kernel.output.name, step.output);
  describe_tensor(builder, kernel.output.name, step.output);
  if (const Expression* expression = expression_of(step.op))
    add_expression(builder, *expression, operands);
  if (is<op::Conv, op::Pool>(step.op)) add_windows(builder, geometry_of(step));

  const std::map<std::string, double> given = attributes_of(step.op);
  for (const auto& [name, numeric, otherwise] : kernel.attributes) {
    const double value = given.contains(name) ? given.at(name) : otherwise.value();
    require(numeric == Numeric::real || std::abs(value) <= kMaxElements,
            "the attribute {} does not fit an int", name);
    numeric == Numeric::real ? builder.real(name, static_cast<float>(value))
                             : builder.integer(name, static_cast<int64_t>(value));
  }

  const int64_t items = item_count(kernel.scheme, step);
  builder.define("GROUP_PER_ITEM", kernel.group_size > 0);
  if (kernel.group_size > 0) builder.divisor("outer_count", items);
  // So that the compiler's messages count the application's own lines.
  builder.application_text("\n#line 1\n" + kernel.source + "\n");
  return kernel.group_size > 0
             ? builder.finish(kernel.group_size, [items](int samples) { return samples * items; })
             : builder.over_items(items, 1);
}

}  // namespace clnn
