#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/vision/detection.h"
#include "engine/vision/recipe.h"

namespace clnn {

enum class Task {
  detect,    // Objects.
  classify,  // A class, a text or an embedding for the picture.
  segment,   // A class for each pixel.
  raw,       // The outputs as they are. Any model can do this.
};

// The GStreamer element that does it.
constexpr const char* element_for(Task task) {
  return std::array{"cldetect", "clclassify", "clsegment", "clinfer"}.at(static_cast<size_t>(task));
}

// What a file beside the model says. It wins over the model, and the user wins over it.
struct SideFile {
  std::string preset_prefix;  // The family is the best of those whose presets start so.
  std::optional<Size> input;
  // Red, green and blue, whatever the model's order.
  std::optional<std::array<float, 3>> mean;
  std::optional<std::array<float, 3>> std;
  bool operator==(const SideFile&) const = default;
};

// What the user knows about a model.
struct ModelHints {
  std::optional<Task> task;  // Without one, the model's own.
  std::string preset;        // One of preset_names(); empty to recognise the family.
  RecipeOverrides overrides;
  SideFile side_file;
  bool has_labels = false;  // Whether the user has names for its classes.
  bool operator==(const ModelHints&) const = default;
};

struct OutputDescription {
  std::string name;
  Shape shape;
  Numeric numeric = Numeric::real;
};

// What a model is and how it is fed.
struct ModelDescription {
  Task task = Task::raw;
  std::string preset;  // Empty for raw outputs of a model of no family.
  std::string reason;  // Why this family and recipe were taken.
  Recipe recipe;
  int class_count = 0;
  bool class_count_is_assumed = false;  // The file does not say.
  std::vector<std::string> labels;      // From the model or its class count; empty if unknown.
  bool reads_text = false;              // The classes are characters, and class 0 is CTC's blank.
  std::shared_ptr<const Skeleton> skeleton;
  float threshold = 0;
  float iou_threshold = 1;                 // 1 where the model needs no suppression.
  std::vector<OutputDescription> outputs;  // The model's own, before any decoding.
};

std::vector<std::string> preset_names(std::optional<Task> task = {});

// As the properties of an element: "resize=stretch color-order=rgb ...".
std::string to_string(const Recipe& recipe);

}  // namespace clnn
