#include "engine/dispatch/describe.h"

#include "engine/base/error.h"
#include "engine/dispatch/integer_layer.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {

std::string describe(const Step& step) {
  std::string text(name_of(step.op));
  if (const auto* elementwise = std::get_if<op::Elementwise>(&step.op)) {
    return elementwise->expression.is_identity() ? "copy" : elementwise->expression.summary();
  }
  if (const auto* attention = std::get_if<op::Attention>(&step.op))
    return attention->token_rows.empty() ? text : "window_" + text;
  if (!is<op::Conv, op::SeparableConv, op::Dense, op::Pool>(step.op)) return text;
  const Geometry geometry = geometry_of(step);
  if (multiplies_integers(step)) text = "int8 " + text;
  if (norm_epsilon_of(step)) text = "layer_norm+" + text;
  if (!is<op::Dense>(step.op)) text += fmt::format(" {}x{}", geometry.y.size, geometry.x.size);
  if (geometry.y.stride > 1) text += fmt::format("/{}", geometry.y.stride);
  text += fmt::format(" {}>{}", geometry.in_channels, geometry.channels);
  if (geometry.groups > 1) text += fmt::format(" groups={}", geometry.groups);
  if (const auto* separable = std::get_if<op::SeparableConv>(&step.op);
      separable != nullptr && !separable->depthwise.epilogue.is_identity()) {
    text += fmt::format(" ({})", separable->depthwise.epilogue.summary());
  }
  const Expression* epilogue = epilogue_of(step.op);
  return epilogue == nullptr || epilogue->is_identity() ? text : text + " " + epilogue->summary();
}

}  // namespace clnn
