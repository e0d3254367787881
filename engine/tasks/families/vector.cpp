// Models that sum a picture up in a vector: classifiers and embeddings.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/tasks/family.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

// What a model was trained with, which decides how it is fed.
enum class Lineage { torch, yolo, vit, tensorflow, caffe, face };

constexpr const char* kLineageReasons[] = {"it is fed as PyTorch's ImageNet models are",
                                           "its metadata is Ultralytics'",
                                           "its weights are named as in a ViT of Transformers",
                                           "it comes from TensorFlow",
                                           "it comes from Caffe",
                                           "its input is that of face recognisers"};

Lineage classifier_lineage(const Evidence& evidence) {
  const auto& weights = evidence.model.initializers;
  const auto vit = weights.lower_bound("vit.");
  if (evidence.metadata("task") == "classify") return Lineage::yolo;
  if (vit != weights.end() && vit->first.starts_with("vit.")) return Lineage::vit;
  if (evidence.is_from_caffe()) return Lineage::caffe;
  return evidence.is_from_tensorflow() ? Lineage::tensorflow : Lineage::torch;
}

Lineage embedding_lineage(const Evidence& evidence) {
  return evidence.input == Size{112, 112} ? Lineage::face : Lineage::torch;
}

struct Vector {
  std::string name;
  Value values;  // [1, N].
};

// A transformer's tokens stand for their first, the class token, if nothing else is given.
std::vector<Vector> vectors_of(const Evidence& evidence) {
  std::vector<Vector> vectors;
  bool others = false;
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    const Value output = evidence.outputs[i];
    const std::string& name = evidence.output_name(i);
    if (output.numeric() != Numeric::real || output.size() == 0) continue;
    if (output.rank() == 0 || output.size() == *std::ranges::max_element(output.shape())) {
      vectors.push_back({name, reshape(output, {1, output.size()})});
    } else if (name != "last_hidden_state" || output.rank() != 3 || output.extent(0) != 1) {
      others = true;
    } else if (evidence.outputs.size() == 1) {
      vectors.push_back({name, reshape(slice(output, 1, 0, 1), {1, output.extent(2)})});
    }
  }
  return others ? std::vector<Vector>() : vectors;
}

Fit evidence_of_classes(const Evidence& evidence, Value first) {
  constexpr int64_t kEmbeddingSizes[] = {64, 128, 192, 256, 384, 512, 768, 1024, 1280, 1536, 2048};
  const Origin origin = origin_of(first);
  if (origin.softmax || origin.is_score()) return {Strength::graph, "it ends in probabilities"};
  if (std::ssize(evidence.names) == first.size() || evidence.has_labels)
    return {Strength::graph, "its classes have names"};
  if (evidence.output_named("logit") || first.size() == 1000 || first.size() == 1001)
    return {Strength::telling_shape, "it gives a logit for each class"};
  if (std::ranges::count(kEmbeddingSizes, first.size()) > 0) return {};
  return {Strength::shape, "its output is not of an embedding's size"};
}

Fit evidence_of_embedding(const Evidence& evidence, Value first) {
  if (first.size() < 32) return {};
  for (const char* name : {"embed", "feat", "pooler", "hidden"}) {
    if (evidence.output_named(name))
      return {Strength::telling_shape, "its output is named as an embedding"};
  }
  if (evidence.input.height >= 2 * evidence.input.width)
    return {Strength::telling_shape, "it makes a vector of an upright figure"};
  if (embedding_lineage(evidence) == Lineage::face || !origin_of(first).is_linear_layer())
    return {Strength::shape, "it gives a vector, with no layer of classes"};
  return {};
}

template <bool kClasses, Lineage kLineage>
std::optional<Fit> fit(const Evidence& evidence) {
  const std::vector<Vector> vectors = vectors_of(evidence);
  if (vectors.empty()) return {};
  if ((kClasses ? classifier_lineage : embedding_lineage)(evidence) != kLineage) return Fit{};
  Fit found = (kClasses ? evidence_of_classes : evidence_of_embedding)(evidence, vectors[0].values);
  found.reason += std::string(", and ") + kLineageReasons[static_cast<int>(kLineage)];
  return found;
}

std::vector<ClassScore> best_classes(std::span<const float> scores, const Selection& selection) {
  std::vector<ClassScore> classes;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] >= selection.threshold || selection.threshold == 0)
      classes.push_back({static_cast<int>(i), scores[i]});
  }
  std::vector<ClassScore> best(std::min<size_t>(classes.size(), selection.top_classes));
  std::ranges::partial_sort_copy(classes, best, [](ClassScore a, ClassScore b) {
    return std::pair(a.score, b.class_index) > std::pair(b.score, a.class_index);
  });
  return best;
}

// An output of one value is given as it is: it may be an age as well as a probability.
Head head_classifier(const Evidence& evidence) {
  Head head;
  std::vector<Verdict> blanks;
  for (const auto& [name, values] : vectors_of(evidence)) {
    const Origin origin = origin_of(values);
    const bool ready = origin.softmax || origin.sigmoid || values.size() == 1;
    head.outputs.push_back(ready ? values : add_node(op::Softmax{1}, {values}));
    blanks.push_back({.output = name, .first_label = static_cast<int>(head.class_count)});
    head.class_count += values.size();
  }
  head.decode = [blanks](const Job& job, const Selection& selection) {
    Results results{.verdicts = blanks};
    for (size_t i = 0; i < blanks.size(); ++i)
      results.verdicts[i].classes = best_classes(checked_finite(job.output(i)), selection);
    return results;
  };
  return head;
}

Head head_embedding(const Evidence& evidence) {
  const Vector first = vectors_of(evidence).at(0);
  return {.outputs = {first.values},
          .decode = [name = first.name](const Job& job, const Selection& /*selection*/) {
            const std::span values = checked_finite(job.output(0));
            const auto length = static_cast<float>(
                std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 1e-24)));
            Verdict verdict{name};
            for (const float value : values) verdict.embedding.push_back(value / length);
            return Results{.verdicts = {verdict}};
          }};
}

// ImageNet models are scored on the middle 224 pixels of 256.
constexpr Recipe cropped(Recipe recipe) {
  recipe.resize = ResizeMode::crop;
  recipe.crop_fraction = 224.0F / 256;
  return recipe;
}

template <Lineage kLineage>
constexpr Family classifier(std::string_view preset, Recipe recipe) {
  return {preset,
          Task::classify,
          resized(recipe, recipe.resize, {224, 224}),
          0,
          1,
          fit<true, kLineage>,
          head_classifier};
}

constexpr Family kFamilies[] = {
    classifier<Lineage::torch>("classifier", cropped(kImageNetRecipe)),
    classifier<Lineage::yolo>("classifier-yolo", resized(kUnitRecipe, ResizeMode::crop)),
    classifier<Lineage::vit>("classifier-vit", kCentredRecipe),
    classifier<Lineage::tensorflow>("classifier-tensorflow", cropped(kCentredRecipe)),
    classifier<Lineage::caffe>("classifier-caffe",
                               cropped({.color_order = ColorOrder::bgr, .mean = {104, 117, 123}})),
    {"embedding", Task::classify, resized(kImageNetRecipe, ResizeMode::stretch, {224, 224}), 0, 1,
     fit<false, Lineage::torch>, head_embedding},
    {"embedding-face", Task::classify, resized(kCentredRecipe, ResizeMode::stretch, {112, 112}), 0,
     1, fit<false, Lineage::face>, head_embedding},
};

}  // namespace

std::span<const Family> vector_families() { return kFamilies; }

}  // namespace clnn
