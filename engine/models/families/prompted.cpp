// Models whose classes are the user's words.

#include <glib.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/models/candidates.h"
#include "engine/models/prompts/towers.h"
#include "engine/stream/prompt_input.h"
#include "engine/vision/embeddings.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

constexpr int kMostClasses = 10'000;
// CLIP's training ends at this limit. A file of the image tower alone does not hold the figure.
constexpr float kUsualLogitScale = 100;

constexpr Recipe kClipRecipe{.mean = {122.7709F, 116.7460F, 104.0937F},
                             .std = {68.5005F, 66.6322F, 70.3232F},
                             .bicubic = true};
constexpr Recipe kSiglipRecipe{
    .input = {224, 224}, .mean = kCentredRecipe.mean, .std = kCentredRecipe.std, .bicubic = true};
constexpr Recipe kOwlV2Recipe{.input = {960, 960},
                              .mean = kClipRecipe.mean,
                              .std = kClipRecipe.std,
                              .resize = ResizeMode::letterbox_top_left,
                              .pad_value = 127.5F,
                              .bicubic = true};

// Detectors.

const Shape& prompts_shape(const Evidence& evidence) {
  return std::ranges::find(evidence.model.inputs, kPromptsInput, &OnnxPort::name)->shape;
}

struct ScoredBoxes {
  Value scores;
  Value boxes;
};

// Two outputs with a row for each box. With four prompts, the scores are taken to come first.
std::optional<ScoredBoxes> separate_outputs(const Evidence& evidence) {
  std::optional<Value> scores;
  std::optional<Value> boxes;
  for (const Value& output : evidence.outputs) {
    const std::optional<Value> rows = as_rows(output);
    if (rows && !scores && rows->extent(1) == prompts_shape(evidence)[1]) {
      scores = rows;
    } else if (rows && !boxes && rows->extent(1) == 4) {
      boxes = rows;
    }
  }
  if (!scores || !boxes || scores->extent(0) != boxes->extent(0)) return {};
  return ScoredBoxes{*scores, *boxes};
}

// Ultralytics' single matrix, with centred boxes.
std::optional<ScoredBoxes> joined_output(const Evidence& evidence) {
  const std::optional<Value> columns = as_rows(evidence.outputs[0]);
  const int64_t count = prompts_shape(evidence)[1];
  if (evidence.outputs.size() != 1 || !columns || columns->extent(0) != 4 + count) return {};
  const Value rows = transpose(*columns, {1, 0});
  return ScoredBoxes{slice(rows, 1, 4, count), slice(rows, 1, 0, 4)};
}

bool is_transformer(const Evidence& evidence) {
  return evidence.architecture.convolutions.size() <= 1;
}

template <bool kIsSecond>
std::optional<Fit> fit_owl(const Evidence& evidence) {
  if (!separate_outputs(evidence)) return {};
  // The two differ in their recipe alone.
  const bool is_second = std::ranges::any_of(evidence.model.initializers, [](const auto& each) {
    return each.first.find("owlv2") != std::string::npos;
  });
  if (!is_transformer(evidence) || is_second != kIsSecond) return Fit{};
  return Fit{Strength::graph, "it compares each patch of a vision transformer with the prompts"};
}

std::optional<Fit> fit_yolo_world(const Evidence& evidence) {
  if (!joined_output(evidence) && !separate_outputs(evidence)) return {};
  if (is_transformer(evidence)) return Fit{};
  return Fit{Strength::graph, "it is a convolutional detector that takes the prompts' embeddings"};
}

Head prompted_head(const Evidence& evidence, const Candidates& candidates, DecodeBox decode) {
  Head head = box_head(candidates, std::move(decode));
  head.class_count = 0;
  head.labels.clear();
  head.max_prompts = static_cast<int>(prompts_shape(evidence)[1]);
  head.embedding_length = static_cast<int>(prompts_shape(evidence)[2]);
  return head;
}

Head head_owl(const Evidence& evidence) {
  const auto [logits, boxes] = separate_outputs(evidence).value();
  return prompted_head(
      evidence, {sigmoid(logits), {}, boxes},
      [input = evidence.input](const Candidate& each) { return from_centre(each, input); });
}

Head head_yolo_world(const Evidence& evidence) {
  const std::optional<ScoredBoxes> joined = joined_output(evidence);
  const auto [scores, boxes] = joined ? *joined : separate_outputs(evidence).value();
  return prompted_head(evidence, {scores, {}, boxes},
                       [is_centred = joined.has_value()](const Candidate& each) {
                         return is_centred ? from_centre(each) : from_corners(each);
                       });
}

// Classifiers.

std::optional<float> figure(const Evidence& evidence, const char* key) {
  const std::string text = evidence.metadata(key);
  return text.empty() ? std::nullopt
                      : std::optional(static_cast<float>(g_ascii_strtod(text.c_str(), nullptr)));
}

// CLIP's pooled output still lacks its projection.
template <bool kIsSiglip>
std::optional<Value> embedding_of(const Evidence& evidence) {
  std::optional<Value> output = evidence.output_named("embeds");
  if (!output && kIsSiglip) output = evidence.output_named("pooler");
  if (!output && evidence.outputs.size() == 1 && !evidence.output_named("pooler"))
    output = evidence.outputs[0];
  if (!output || output->rank() == 0 || output->numeric() != Numeric::real || output->size() == 0 ||
      output->size() != std::ranges::max(output->shape())) {
    return {};
  }
  return reshape(*output, {1, output->size()});
}

template <bool kIsSiglip>
std::optional<Fit> fit_classifier(const Evidence& evidence) {
  if (!embedding_of<kIsSiglip>(evidence)) return {};
  const std::optional<float> bias = figure(evidence, kLogitBias);
  if (!bias || (*bias != 0) != kIsSiglip) return offered_if(false);
  return Fit{Strength::graph,
             kIsSiglip ? "its logits are a scaled and shifted cosine of picture and words"
                       : "its logits are a scaled cosine of picture and words"};
}

std::vector<float> scores_of(std::span<const float> embedding, const Prompts& prompts, float scale,
                             float bias) {
  std::vector<float> scores;
  for (const std::vector<float>& prompt : prompts.embeddings) {
    require(prompt.size() == embedding.size(), "the model takes embeddings of length {}, not {}",
            embedding.size(), prompt.size());
    scores.push_back(scale * dot(embedding, prompt) + bias);
  }
  if (scores.empty()) return scores;
  const float highest = std::ranges::max(scores);
  float sum = 0;
  for (float& score : scores)
    sum += score = bias != 0 ? 1 / (1 + std::exp(-score)) : std::exp(score - highest);
  for (float& score : scores) score /= bias != 0 ? 1 : sum;
  return scores;
}

// The product with the prompts is small, so the host does it.
template <bool kIsSiglip>
Head head_classifier(const Evidence& evidence) {
  const Value output = embedding_of<kIsSiglip>(evidence).value();
  const std::optional<float> scale = figure(evidence, kLogitScale);
  const float bias = figure(evidence, kLogitBias).value_or(0);
  Head head{.outputs = {output},
            .max_prompts = kMostClasses,
            .embedding_length = static_cast<int>(output.size()),
            .ranks_prompts = bias == 0};
  head.decode = [scale, bias](const Job& job, const Selection& selection) {
    const std::span raw = checked_finite(job.output(0));
    Verdict verdict{"image_embeds"};
    std::vector<float> embedding = l2_normalised(raw);
    if (selection.prompts) {
      verdict.classes =
          best_classes(scores_of(scale ? raw : std::span<const float>(embedding),
                                 *selection.prompts, scale.value_or(kUsualLogitScale), bias),
                       selection);
    } else {
      verdict.embedding = std::move(embedding);
    }
    return Results{.verdicts = {verdict}};
  };
  return head;
}

Family detector(Family family) {
  family.takes_prompts_input = true;
  return family;
}

}  // namespace

std::vector<Family> prompted_families() {
  return {
      detector({"owl-vit", Task::detect, resized(kClipRecipe, ResizeMode::stretch, {768, 768}),
                0.1F, 0.5F, fit_owl<false>, head_owl}),
      detector({"owlv2", Task::detect, kOwlV2Recipe, 0.1F, 0.5F, fit_owl<true>, head_owl}),
      detector(
          {"yolo-world", Task::detect, kYoloRecipe, 0.25F, 0.7F, fit_yolo_world, head_yolo_world}),
      {"clip", Task::classify, resized(kClipRecipe, ResizeMode::crop, {224, 224}), 0, 1,
       fit_classifier<false>, head_classifier<false>},
      {"siglip", Task::classify, kSiglipRecipe, 0, 1, fit_classifier<true>, head_classifier<true>},
  };
}

}  // namespace clnn
