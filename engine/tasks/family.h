#pragma once

#include <functional>
#include <span>

#include "engine/runtime/job.h"
#include "engine/tasks/evidence.h"
#include "engine/tasks/model_description.h"
#include "engine/tasks/results.h"

namespace clnn {

// How well a model fits a family. The family with the strongest fit is taken, if it is alone.
struct Fit {
  enum class Strength { possible, shape, telling_shape, graph };
  Strength strength = Strength::possible;  // That is enough only if the user names the family.
  std::string reason;
};

// Reads a finished job, in the input's pixels. Throws NotFinite.
using Decoder = std::function<Results(const Job& job, const Selection& selection)>;

// What a family makes of one model.
struct Head {
  std::vector<Value> outputs;  // What comes back to the host: reals as floats, integers as bytes.
  Decoder decode;
  int64_t class_count = 0;
  bool class_count_is_assumed = false;  // The outputs hold only the number of each class.
  std::vector<std::string> labels;      // Where the metadata has none.
  bool reads_text = false;
  std::shared_ptr<const Skeleton> skeleton;
};

// A kind of model: how to recognise it, feed it and read it.
struct Family {
  std::string_view preset;
  Task task = Task::detect;
  Recipe recipe;  // Its size, if it has one, is for models that leave theirs open.
  float threshold = 0;
  float iou_threshold = 1;
  // Nothing if the outputs cannot be read this way.
  std::optional<Fit> (*fit)(const Evidence& evidence);
  // Called once, and only if it fits.
  Head (*head)(const Evidence& evidence);
};

// Each table is in a file of its own, with its decoders.
std::span<const Family> yolo_families();
std::span<const Family> grid_families();
std::span<const Family> query_families();
std::span<const Family> ssd_families();
std::span<const Family> pose_families();
std::span<const Family> text_families();
std::span<const Family> vector_families();
std::span<const Family> semantic_families();

constexpr Recipe kUnitRecipe{.std = {255, 255, 255}};
constexpr Recipe kCentredRecipe{.mean = {127.5F, 127.5F, 127.5F}, .std = {127.5F, 127.5F, 127.5F}};
constexpr Recipe kImageNetRecipe{.mean = {123.675F, 116.28F, 103.53F},
                                 .std = {58.395F, 57.12F, 57.375F}};
constexpr Recipe kYoloRecipe{
    .std = {255, 255, 255}, .resize = ResizeMode::letterbox, .pad_value = 114};

constexpr Recipe resized(Recipe recipe, ResizeMode resize, Size input = {}) {
  recipe.resize = resize;
  recipe.input = input;
  return recipe;
}

// The letterbox of all but Ultralytics.
constexpr Recipe padded(Recipe recipe, Size input = {}) {
  recipe.truncates = true;
  return resized(recipe, ResizeMode::letterbox, input);
}

struct NotFinite : std::exception {};
// Returns its argument, or throws NotFinite.
std::span<const float> checked_finite(std::span<const float> values);

}  // namespace clnn
