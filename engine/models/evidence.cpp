#include "engine/models/evidence.h"

#include <algorithm>

namespace clnn {
namespace {

bool holds(std::string_view text, std::string_view lower_case_part) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  };
  return !std::ranges::search(text, lower_case_part, {}, lower).empty();
}

Shape reshaped(const Shape& index, const Shape& from, const Shape& to) {
  int64_t flat = dot(index, row_major_strides(from));
  Shape result(to.size());
  for (size_t axis = to.size(); axis-- > 0; flat /= to[axis]) result[axis] = flat % to[axis];
  return result;
}

// The input that an elementwise node changes with constants alone.
std::optional<Value> only_variable(Value value) {
  std::optional<Value> found;
  for (size_t i = 0; i < value.node().inputs.size(); ++i) {
    const Value input = value.input(i);
    if (input.constant() || (found && found->id() == input.id())) continue;
    if (found || input.shape() != value.shape()) return {};
    found = input;
  }
  return found;
}

// Moves both to the element that this one is a copy of. False if the node does more than copy.
bool step_back(Value& value, Shape& index) {
  size_t input = 0;
  if (value.as<op::Reshape>() != nullptr) {
    index = reshaped(index, value.shape(), value.input(0).shape());
  } else if (const auto* transpose = value.as<op::Transpose>()) {
    const Shape rotated = index;
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[transpose->order[axis]] = rotated[axis];
  } else if (const auto* slice = value.as<op::Slice>()) {
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = slice->starts[axis] + index[axis] * slice->steps[axis];
  } else if (const auto* concat = value.as<op::Concat>()) {
    for (; index[concat->axis] >= value.input(input).extent(concat->axis); ++input)
      index[concat->axis] -= value.input(input).extent(concat->axis);
  } else if (value.as<op::Resample>() != nullptr) {
    index[2] = index[3] = 0;  // Every pixel of a channel has the same history.
  } else {
    return false;
  }
  value = value.input(input);
  return true;
}

}  // namespace

std::string Evidence::metadata(const std::string& key) const {
  const auto found = model.metadata.find(key);
  return found != model.metadata.end() ? found->second : "";
}

bool Evidence::uses(std::string_view operator_type) const {
  return std::ranges::find(model.nodes, operator_type, &OnnxNode::type) != model.nodes.end();
}

std::optional<Value> Evidence::output_named(std::string_view part) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (holds(output_name(i), part)) return outputs[i];
  }
  return {};
}

bool Evidence::is_from_paddle() const {
  return holds(model.producer, "paddle") ||
         std::ranges::any_of(model.initializers,
                             [](const auto& each) { return each.first.ends_with(".w_0"); }) ||
         std::ranges::any_of(
             model.outputs,
             [](const OnnxPort& port) { return port.name.starts_with("fetch_name_"); }) ||
         std::ranges::any_of(model.outputs,
                             [](const OnnxPort& port) { return holds(port.name, ".tmp_"); }) ||
         std::ranges::any_of(model.nodes,
                             [](const OnnxNode& node) { return node.name.starts_with("p2o."); });
}

bool Evidence::is_from_tensorflow() const {
  return model.producer.starts_with("tf") || holds(model.producer, "keras") || channels_last;
}

bool Evidence::is_from_caffe() const { return holds(model.producer, "caffe"); }

bool Evidence::was_exported_with_nms() const {
  return holds(metadata("args"), "'nms': true") && metadata("end2end") != "True";
}

Origin origin_of(Value value, Shape index) {
  Origin origin;
  bool quantised = false;
  while (value.size() > 0) {
    origin.is_whole |= value.numeric() == Numeric::integer;
    if (step_back(value, index)) continue;
    const auto* elementwise = value.as<op::Elementwise>();
    const std::optional<Value> input = elementwise != nullptr ? only_variable(value) : std::nullopt;
    if (!input && value.as<op::Softmax>() == nullptr) break;
    if (elementwise == nullptr) {
      origin.softmax = true;
      origin.channel = index[value.as<op::Softmax>()->axis];
      value = value.input(0);
      continue;
    }
    const bool is_bias = Origin{&input.value().node()}.is_linear_layer() &&
                         elementwise->expression.summary() == "add";
    for (const Instruction& instruction : elementwise->expression.instructions()) {
      switch (instruction.opcode) {
        case Opcode::operand:
        case Opcode::constant: break;
        case Opcode::sigmoid: origin.sigmoid = true; break;
        case Opcode::exp: origin.exp = origin.arithmetic = true; break;
        case Opcode::round: quantised = true; break;
        // What comes before a sigmoid or softmax leaves the result a score.
        default: origin.arithmetic |= !is_bias && !origin.sigmoid && !origin.softmax;
      }
    }
    value = input.value();
  }
  origin.layer = &value.node();
  origin.is_whole &= !quantised;
  if (!origin.softmax && origin.is_linear_layer() && value.size() > 0)
    origin.channel = index[channel_axis(origin.layer->op, index.size())];
  origin.arithmetic = origin.arithmetic && (origin.exp || !quantised);
  return origin;
}

Value with_sigmoid(Value logits) {
  const Origin origin = origin_of(logits);
  return origin.is_linear_layer() && !origin.sigmoid && !origin.softmax ? sigmoid(logits) : logits;
}

}  // namespace clnn
