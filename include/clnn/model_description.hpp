#pragma once

// What a model is, and what a user may say about it.

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clnn/frame.hpp"

#pragma GCC visibility push(default)

namespace clnn {

enum class Task {
  detect,    // Objects.
  classify,  // A class, a text or an embedding for the picture.
  segment,   // A class for each pixel.
  map,       // A value for each pixel.
  raw,       // The outputs as they are. Any model can do this.
};

// The GStreamer element that does it.
constexpr const char* element_for(Task task) {
  return std::array{"cldetect", "clclassify", "clsegment", "clmap", "clinfer"}.at(
      static_cast<size_t>(task));
}

// What an input other than the picture gets: one of the two.
struct InputRole {
  std::vector<double> values;  // One for all of its elements, or one for each.
  std::string output;          // What this output was for the stream's last frame; zeros at first.
  bool operator==(const InputRole&) const = default;
};
using InputRoles = std::map<std::string, InputRole>;  // By the input's name.

// What a file beside the model says. It wins over the model, and the user wins over it.
struct SideFile {
  std::string preset;
  std::string preset_prefix;  // Or else the family is the best of those whose presets start so.
  RecipeOverrides recipe;
  std::optional<Size> input;  // For a model that leaves its size open.
  // Red, green and blue, whatever the model's order. Those of `recipe` win.
  std::optional<std::array<float, 3>> mean;
  std::optional<std::array<float, 3>> std;
  std::optional<float> threshold;
  std::optional<float> iou_threshold;
  std::vector<std::string> labels;
  std::optional<int> blank;  // The class that a reader gives for no character; -1 is the last.
  std::string decoder;       // A JSON object with fields of a BoxLayout.
  InputRoles inputs;
  bool operator==(const SideFile&) const = default;
};

// What the user knows about a model.
struct ModelHints {
  std::optional<Task> task;  // Without one, the model's own.
  std::string preset;        // One of preset_names(); empty to recognise the family.
  RecipeOverrides overrides;
  SideFile side_file;
  size_t label_count = 0;  // How many names the user has for its classes.
  InputRoles inputs;
  bool operator==(const ModelHints&) const = default;
};

struct OutputDescription {
  std::string name;
  Shape shape;
  Numeric numeric = Numeric::real;
};

// How a fact about a model is known.
enum class Basis {
  stated,   // By the user, a side file, or the model's own metadata or first nodes.
  known,    // Its layers are those of a published network.
  implied,  // By a head that only one framework makes.
  unknown,  // Only raw outputs are given then.
};

constexpr const char* name_of(Basis basis) {
  return std::array{"stated", "known", "implied", "unknown"}.at(static_cast<size_t>(basis));
}

struct Grounds {
  Basis basis = Basis::unknown;
  std::string reason;
};

// What a model is and how it is fed.
struct ModelDescription {
  Task task = Task::raw;
  std::string preset;  // Empty for raw outputs of a model of no family.
  Grounds family_grounds;
  Grounds recipe_grounds;
  uint64_t fingerprint = 0;  // Of its architecture.
  Recipe recipe;
  int class_count = 0;
  bool class_count_is_assumed = false;  // The file does not say.
  std::vector<std::string> labels;      // From the model or its class count; empty if unknown.
  bool has_background = false;          // Class 0, which lists of names often leave out.
  // If the classes are characters: the one that stands for none.
  std::optional<int> blank;
  std::shared_ptr<const Skeleton> skeleton;
  std::optional<MapKind> map_kind;  // For Task::map.
  float threshold = 0;
  float iou_threshold = 1;                 // 1 where the model needs no suppression.
  std::vector<OutputDescription> outputs;  // The model's own, before any decoding.
  int max_prompts = 0;                     // Above 0, its classes are whatever prompts it is given.
  int embedding_length = 0;                // Of each prompt.
  bool ranks_prompts = false;  // Its scores are a softmax, and say nothing about a single prompt.
};

std::vector<std::string> preset_names(std::optional<Task> task = {});

// As the properties of an element: "resize=stretch color-order=rgb ...".
std::string to_string(const Recipe& recipe);
// Why its family and its recipe were taken.
std::string reason_for(const ModelDescription& description);

}  // namespace clnn

#pragma GCC visibility pop
