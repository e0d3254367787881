#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clnn/graph.hpp"
#include "clnn/model_description.hpp"
#include "clnn/results.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/models/architecture.h"
#include "engine/onnx/model.h"

namespace clnn {

// What there is to tell a model's family by.
struct Evidence {
  const OnnxModel& model;
  Size input;
  bool channels_last = false;
  size_t label_count = 0;          // Of the user's names for the classes.
  std::vector<Value> outputs;      // As in `model`.
  std::vector<std::string> names;  // Of the classes, from the side file or the metadata.
  Architecture architecture;
  SideFile side_file;

  std::string metadata(const std::string& key) const;
  bool uses(std::string_view operator_type) const;
  const std::string& output_name(size_t number) const { return model.outputs.at(number).name; }
  // The first whose name holds `part`, in any case.
  std::optional<Value> output_named(std::string_view part) const;

  // Each goes by the exporter's name, or by the names that it gives to nodes. That is no evidence
  // of a family, and only chooses between two that the graph leaves.
  bool is_from_paddle() const;
  bool is_from_tensorflow() const;
  bool is_from_caffe() const;
  // By Ultralytics, with a suppression at its end.
  bool was_exported_with_nms() const;
};

// What happens to one element of a value after the last layer that mixes elements.
struct Origin {
  const Node* layer = nullptr;
  bool sigmoid = false;
  bool softmax = false;
  bool exp = false;
  bool arithmetic = false;  // Anything else, but for quantising.
  bool is_whole = false;    // It has been an integer, such as an index, and not by quantising.
  int64_t channel = 0;  // Its place along the axis of the softmax, or else of the layer's outputs.

  bool is_linear_layer() const { return is<op::Conv, op::Dense, op::MatMul>(layer->op); }
  bool is_raw() const { return is_linear_layer() && !sigmoid && !softmax && !arithmetic; }
  bool is_score() const { return (sigmoid || softmax) && !arithmetic; }
};

Origin origin_of(Value value, Shape index);
// Of the first element.
inline Origin origin_of(Value value) { return origin_of(value, Shape(value.rank())); }

// The value itself if the graph has made probabilities of it.
Value with_sigmoid(Value logits);

}  // namespace clnn
