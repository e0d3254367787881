#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/value.h"
#include "engine/onnx/model.h"
#include "engine/vision/detection.h"
#include "engine/vision/recipe.h"

namespace clnn {

// What there is to tell a model's family by.
struct Evidence {
  const OnnxModel& model;
  Size input;
  std::vector<Value> outputs;
  std::vector<std::string> names;  // Of the classes, from the metadata.

  std::string metadata(const std::string& key) const;
  bool uses(std::string_view operator_type) const;
};

// How well a model fits a family. The family with the strongest fit is taken, if it is alone.
struct Fit {
  enum class Strength { possible, shape, telling_shape, graph };
  Strength strength =
      Strength::possible;  // `possible` is enough only if the user names the family.
  std::string reason;
};

// The candidates of one picture, as the score filter takes them.
struct Head {
  Value scores;                  // [R, C], within 0..1.
  std::optional<Value> factors;  // [R, 1], the objectness.
  Value payload;                 // [R, P], from which the box is decoded.
};

struct Candidate {
  int row = 0;
  float score = 0;
  int class_index = 0;
  std::span<const float> payload;
};

// A kind of detector: how to recognise it, feed it and read it.
struct Family {
  std::string_view preset;
  Recipe recipe;  // But for the input's size.
  float threshold = 0;
  float iou_threshold = 1;
  // Nothing if the outputs cannot be read this way.
  std::optional<Fit> (*fit)(const Evidence& evidence);
  Head (*head)(const Evidence& evidence);
  // The box is in the input's pixels.
  Detection (*decode)(const Candidate& candidate, Size input);
};

std::span<const Family> families();

}  // namespace clnn
