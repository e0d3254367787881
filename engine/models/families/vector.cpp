// Models that sum a picture up in a vector: classifiers, embeddings and plain values.

#include <algorithm>
#include <utility>

#include "engine/models/family.h"
#include "engine/vision/embeddings.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

// What a model was trained with, which decides how it is fed.
enum class Lineage { torch, yolo, vit, tensorflow, caffe };

// Among the recipes of ImageNet's classifiers. Keras kept Caffe's for ResNet and VGG.
Lineage imagenet_lineage(const Evidence& evidence) {
  const auto& weights = evidence.model.initializers;
  const auto vit = weights.lower_bound("vit.");
  if (vit != weights.end() && vit->first.starts_with("vit.")) return Lineage::vit;
  if (evidence.is_from_caffe()) return Lineage::caffe;
  if (!evidence.is_from_tensorflow()) return Lineage::torch;
  const std::vector<Convolution>& layers = evidence.architecture.convolutions;
  return !layers.empty() && layers[0].outputs == 64 && !evidence.uses("Concat")
             ? Lineage::caffe
             : Lineage::tensorflow;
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

bool is_probability(Value values) {
  const Origin origin = origin_of(values);
  return origin.softmax || origin.is_score();
}

template <Lineage kLineage>
std::optional<Fit> fit_classifier(const Evidence& evidence) {
  const std::vector<Vector> vectors = vectors_of(evidence);
  if (vectors.empty()) return {};
  const Value first = vectors[0].values;
  if (evidence.metadata("task") == "classify")
    return kLineage == Lineage::yolo ? Fit{Strength::graph, "its metadata says classify"} : Fit{};
  if (vectors.size() == 1 && (first.size() == 1000 || first.size() == 1001)) {
    return imagenet_lineage(evidence) == kLineage
               ? Fit{Strength::telling_shape, "it has ImageNet's classes"}
               : Fit{};
  }
  if (vectors.size() == 1 && first.size() == 1 && !is_probability(first)) return offered_if(false);
  if (kLineage != Lineage::torch) return offered_if(kLineage == imagenet_lineage(evidence));
  if (is_probability(first)) return Fit{Strength::layout, "it ends in probabilities"};
  if (first.size() > 1 &&
      (evidence.output_named("logit") || std::ssize(evidence.names) == first.size() ||
       std::cmp_equal(evidence.label_count, first.size()))) {
    return Fit{Strength::layout, "it has a logit for each class"};
  }
  return Fit{};
}

// The one vector that it sums a picture up in.
std::optional<Value> embedding_of(const Evidence& evidence) {
  const std::vector<Vector> vectors = vectors_of(evidence);
  if (vectors.empty() || is_probability(vectors[0].values)) return {};
  return vectors[0].values;
}

// Fewer layers are no published network.
bool is_deep(const Evidence& evidence) { return evidence.architecture.convolutions.size() >= 16; }

std::optional<Fit> fit_embedding(const Evidence& evidence) {
  const std::optional<Value> vector = embedding_of(evidence);
  if (!vector) return {};
  if (vector->size() < 128 || evidence.label_count > 0) return offered_if(vector->size() >= 32);
  if (evidence.input.height >= 2 * evidence.input.width && is_deep(evidence) &&
      vector->size() % 128 == 0)
    return Fit{Strength::telling_shape,
               "it makes a vector of an upright figure, as re-identification models do"};
  for (const char* name : {"embed", "feat", "pooler", "hidden"}) {
    if (evidence.output_named(name))
      return Fit{Strength::layout, "its output is named as an embedding"};
  }
  return Fit{};
}

// ArcFace's backbones end with a layer over the whole of their last 7 x 7 map.
bool has_arcface_head(const Evidence& evidence, Value vector) {
  const std::vector<Convolution>& layers = evidence.architecture.convolutions;
  const Node& last = *origin_of(vector).layer;
  return std::ranges::any_of(layers,
                             [](const Convolution& each) {
                               return each.x.size == 7 && each.groups > 1 && each.x.pad_before == 0;
                             }) ||
         (is<op::Dense>(last.op) && vector.topology()[last.inputs[0]].shape.back() % 49 == 0);
}

std::optional<Fit> fit_face_embedding(const Evidence& evidence) {
  const std::optional<Value> vector = embedding_of(evidence);
  if (!vector) return {};
  return evidence.input == Size{112, 112} && vector->size() % 128 == 0 && is_deep(evidence) &&
                 has_arcface_head(evidence, *vector)
             ? Fit{Strength::graph, "it has the input and the last layers of ArcFace"}
             : offered_if(vector->size() >= 32 && evidence.input.width <= 160);
}

// With `as_values`, no output holds classes. Nor does one of a single number that is no
// probability.
Head vector_head(const Evidence& evidence, bool as_values) {
  Head head;
  std::vector<Verdict> blanks;
  std::vector<bool> is_plain;
  for (const auto& [name, values] : vectors_of(evidence)) {
    const Origin origin = origin_of(values);
    is_plain.push_back(as_values || (values.size() == 1 && !is_probability(values)));
    // The logarithm of a softmax needs one as logits do.
    const bool ready =
        is_plain.back() || ((origin.softmax || origin.sigmoid) && !origin.arithmetic);
    head.outputs.push_back(ready ? values : add_node(op::Softmax{1}, {values}));
    blanks.push_back({.output = name, .first_label = static_cast<int>(head.class_count)});
    head.class_count += values.size();
  }
  head.decode = [blanks, is_plain](const Job& job, const Selection& selection) {
    Results results{.verdicts = blanks};
    for (size_t i = 0; i < blanks.size(); ++i) {
      const std::span values = checked_finite(job.output(i));
      if (is_plain[i]) {
        results.verdicts[i].values.assign(values.begin(), values.end());
      } else {
        results.verdicts[i].classes = best_classes(values, selection);
      }
    }
    return results;
  };
  return head;
}

Head head_classifier(const Evidence& evidence) {
  Head head = vector_head(evidence, false);
  head.has_background = head.class_count == 1001;
  return head;
}

std::optional<Fit> fit_values(const Evidence& evidence) {
  constexpr int64_t kMostValues = 256;
  const std::vector<Vector> vectors = vectors_of(evidence);
  const auto is_short = [](const Vector& each) { return each.values.size() <= kMostValues; };
  if (vectors.empty() || !std::ranges::all_of(vectors, is_short) ||
      origin_of(vectors[0].values).softmax)
    return {};
  return Fit{};
}

// A published network with one output, which has these names.
Family published(std::string_view preset, const Recipe& recipe, bool as_values,
                 const std::vector<std::string>& labels, std::vector<uint64_t> fingerprints) {
  return {.preset = preset,
          .task = Task::classify,
          .recipe = recipe,
          .fit = [count = std::ssize(labels), input = recipe.input,
                  as_values](const Evidence& evidence) -> std::optional<Fit> {
            const std::vector<Vector> vectors = vectors_of(evidence);
            if (vectors.size() != 1 || vectors[0].values.size() != count ||
                is_probability(vectors[0].values) == as_values)
              return {};
            return offered_if(evidence.input == input);
          },
          .head =
              [labels, as_values](const Evidence& evidence) {
                Head head = vector_head(evidence, as_values);
                head.labels = labels;
                return head;
              },
          .fingerprints = std::move(fingerprints)};
}

Head head_embedding(const Evidence& evidence) {
  const Vector first = vectors_of(evidence).at(0);
  return {
      .outputs = {first.values},
      .decode = [name = first.name](const Job& job, const Selection& /*selection*/) {
        return Results{.verdicts = {{.output = name,
                                     .embedding = l2_normalised(checked_finite(job.output(0)))}}};
      }};
}

// ImageNet models are scored on the middle 224 pixels of 256.
constexpr Recipe cropped(Recipe recipe) {
  recipe.resize = ResizeMode::crop;
  recipe.crop_fraction = 224.0F / 256;
  return recipe;
}

constexpr Recipe kFaceRecipe{.input = {112, 112},
                             .mean = kCentredRecipe.mean,
                             .std = kCentredRecipe.std,
                             .aligns_faces = true};

constexpr Recipe of_face(Recipe recipe) {
  recipe.color_order = ColorOrder::bgr;
  recipe.crop_scale = 1;
  return resized(recipe, ResizeMode::stretch, {64, 64});
}

template <Lineage kLineage>
Family classifier(std::string_view preset, Recipe recipe) {
  return {preset,
          Task::classify,
          resized(recipe, recipe.resize, {224, 224}),
          0,
          1,
          fit_classifier<kLineage>,
          head_classifier};
}

}  // namespace

std::vector<ClassScore> best_classes(std::span<const float> scores, const Selection& selection) {
  std::vector<ClassScore> classes;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] >= selection.threshold || selection.threshold == 0)
      classes.push_back({static_cast<int>(i), checked_score(scores[i])});
  }
  std::vector<ClassScore> best(std::min<size_t>(classes.size(), selection.top_classes));
  std::ranges::partial_sort_copy(classes, best, [](ClassScore a, ClassScore b) {
    return std::pair(a.score, b.class_index) > std::pair(b.score, a.class_index);
  });
  return best;
}

std::vector<Family> vector_families() {
  return {
      classifier<Lineage::torch>("classifier", cropped(kImageNetRecipe)),
      classifier<Lineage::yolo>("classifier-yolo", resized(kUnitRecipe, ResizeMode::crop)),
      classifier<Lineage::vit>("classifier-vit", kCentredRecipe),
      classifier<Lineage::tensorflow>("classifier-tensorflow", cropped(kCentredRecipe)),
      classifier<Lineage::caffe>("classifier-caffe", cropped(kCaffeRecipe)),
      {"embedding", Task::classify, resized(kImageNetRecipe, ResizeMode::stretch, {224, 224}), 0, 1,
       fit_embedding, head_embedding},
      {"embedding-face", Task::classify, kFaceRecipe, 0, 1, fit_face_embedding, head_embedding},
      {.preset = "values",
       .task = Task::classify,
       .recipe = resized(kUnitRecipe, ResizeMode::stretch, {224, 224}),
       .fit = fit_values,
       .head = [](const Evidence& evidence) { return vector_head(evidence, true); },
       .needs_recipe = true},
      published("fsanet", of_face({.mean = kCentredRecipe.mean, .std = {128, 128, 128}}), true,
                {"yaw", "pitch", "roll"}, {0xdd9fd9d41f52727a, 0x01a5ebc3cd05b558}),
      published("ssrnet", of_face(kImageNetRecipe), true, {"age"}, {0x33b0bbb74da61ab1}),
      published("text-angle", resized(kPaddleReaderRecipe, ResizeMode::height, {192, 48}), false,
                {"0", "180"}, {0x0d2437e02fb5622d}),
  };
}

}  // namespace clnn
