#pragma once

#include <functional>
#include <span>

#include "clnn/model_description.hpp"
#include "clnn/vision_model.hpp"
#include "engine/models/evidence.h"
#include "engine/stream/job.h"

namespace clnn {

// How well a model fits a family. The family with the strongest fit is taken, if it is alone.
struct Fit {
  enum class Strength {
    unlikely,       // It can be read so, but is not offered.
    possible,       // Enough only if the user names the family.
    layout,         // The outputs can be read in no other way, but do not tell the recipe.
    telling_shape,  // Only this family's framework makes these shapes,
    graph,          // or these last nodes.
    known,          // It has the fingerprint of a published network.
  };
  Strength strength = Strength::possible;
  std::string reason;
};

// Fit{} if so, and else one that is not offered.
inline Fit offered_if(bool plausible) {
  return {plausible ? Fit::Strength::possible : Fit::Strength::unlikely};
}

// Reads a finished job, in the input's pixels. Throws NotFinite.
using Decoder = std::function<Results(const Job& job, const Selection& selection)>;

// What a family makes of one model.
struct Head {
  std::vector<Value> outputs;  // What comes back to the host: reals as floats, integers as bytes.
  Decoder decode;
  int64_t class_count = 0;
  bool class_count_is_assumed = false;  // The outputs hold only the number of each class.
  std::vector<std::string> labels;      // Where the metadata has none.
  bool has_background = false;
  std::optional<int> blank;
  std::shared_ptr<const Skeleton> skeleton;
  std::optional<MapKind> map_kind;
  int max_prompts = 0;
  int embedding_length = 0;
  bool ranks_prompts = false;
};

// A kind of model: how to recognise it, feed it and read it.
struct Family {
  std::string_view preset;
  Task task = Task::detect;
  Recipe recipe;  // Its size, if it has one, is for models that leave theirs open.
  float threshold = 0;
  float iou_threshold = 1;
  // Nothing if the outputs cannot be read this way.
  std::function<std::optional<Fit>(const Evidence& evidence)> fit;
  // Called once, and only if it fits.
  std::function<Head(const Evidence& evidence)> head;
  bool takes_decoder = false;  // A side file may change its BoxLayout.
  bool needs_recipe = false;   // Its models share no pre-processing, so naming it is not enough.
  bool stretches_if_fixed =
      false;  // An export of a fixed size is fed another way than an open one.
  std::vector<uint64_t> fingerprints;  // Of the published networks that it stands for.
  bool is_second_use = false;  // Of another family's networks, so only its own element offers it.
  bool takes_prompts_input = false;  // Such a model fits only these families.
};

// Each table is in a file of its own, with its decoders.
std::vector<Family> yolo_families();
std::vector<Family> raw_yolo_families();
std::vector<Family> row_families();
std::vector<Family> face_families();
std::vector<Family> grid_families();
std::vector<Family> query_families();
std::vector<Family> ssd_families();
std::vector<Family> pose_families();
std::vector<Family> text_families();
std::vector<Family> vector_families();
std::vector<Family> keypoint_families();
std::vector<Family> semantic_families();
std::vector<Family> map_families();
std::vector<Family> prompted_families();

constexpr Recipe kUnitRecipe{.std = {255, 255, 255}};
constexpr Recipe kCentredRecipe{.mean = {127.5F, 127.5F, 127.5F}, .std = {127.5F, 127.5F, 127.5F}};
constexpr Recipe kImageNetRecipe{.mean = {123.675F, 116.28F, 103.53F},
                                 .std = {58.395F, 57.12F, 57.375F}};
constexpr Recipe kYoloRecipe{
    .std = {255, 255, 255}, .resize = ResizeMode::letterbox, .pad_value = 114};

constexpr Recipe kYoloxRecipe{
    .color_order = ColorOrder::bgr, .resize = ResizeMode::letterbox_top_left, .pad_value = 114};
constexpr Recipe kCaffeRecipe{.color_order = ColorOrder::bgr, .mean = {104, 117, 123}};
constexpr Recipe kPaddleReaderRecipe{{320, 48},          ColorOrder::bgr,    kCentredRecipe.mean,
                                     kCentredRecipe.std, ResizeMode::height, 128};
constexpr Recipe kUltraFaceRecipe{.mean = {127, 127, 127}, .std = {128, 128, 128}};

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

// Those that the selection keeps, the best first.
std::vector<ClassScore> best_classes(std::span<const float> scores, const Selection& selection);

struct NotFinite : std::exception {};
// Throws Error unless the score is one from 0 to 1, which a logit that is taken for one soon is
// not.
float checked_score(float score);
// Returns its argument, or throws NotFinite.
std::span<const float> checked_finite(std::span<const float> values);

}  // namespace clnn
