#include "engine/models/verdicts.h"

#include <fmt/core.h>

namespace clnn {
namespace {

Attribute text_of(const Verdict& verdict, const LoadedModel& model) {
  Attribute text;
  float sum = 0;
  for (const auto& [character, score] : verdict.characters) {
    text.label += model.label(character);
    sum += score;
  }
  text.confidence = sum / static_cast<float>(verdict.characters.size());
  return text;
}

// Each goes by its label, where the model or the user has given one.
void add_values(const Verdict& verdict, const LoadedModel& model, const std::string& name,
                bool is_named, std::vector<Attribute>& to) {
  for (int i = 0; i < std::ssize(verdict.values); ++i) {
    const std::string label = model.label(verdict.first_label, i);
    const bool has_label = label != std::to_string(i);
    to.push_back({.name = has_label && !is_named       ? label
                          : verdict.values.size() == 1 ? name
                                                       : name + "/" + label,
                  .model = model.name(),
                  .label = fmt::format("{:.4g}", verdict.values[i]),
                  .value = verdict.values[i]});
  }
}

}  // namespace

std::vector<Attribute> attributes_of(const Results& results, const LoadedModel& model,
                                     float threshold, const std::string& given_name) {
  std::vector<Attribute> all;
  for (const Verdict& verdict : results.verdicts) {
    std::vector<Attribute> found;
    for (const auto& [number, score] : verdict.classes)
      found.push_back({.label = model.label(verdict.first_label, number),
                       .label_id = number,
                       .confidence = score});
    if (!verdict.embedding.empty()) found.push_back({.embedding = verdict.embedding});
    if (!verdict.characters.empty()) {
      const Attribute text = text_of(verdict, model);
      if (text.confidence >= threshold) found.push_back(text);
    }
    // The default is DL Streamer's.
    const std::string name = given_name.empty() ? "classification_layer_name:" + verdict.output
                             : results.verdicts.size() > 1 && verdict.characters.empty()
                                 ? given_name + "/" + verdict.output
                                 : given_name;
    add_values(verdict, model, name, !given_name.empty(), all);
    for (size_t rank = 0; rank < found.size(); ++rank) {
      found[rank].name = rank == 0 ? name : fmt::format("{}/{}", name, rank + 1);
      found[rank].model = model.name();
      all.push_back(std::move(found[rank]));
    }
  }
  return all;
}

Detection figure_of(const std::vector<Keypoint>& keypoints) {
  const Point first = keypoints.at(0).at;
  Detection figure{.box = {first.x, first.y, first.x, first.y}};
  for (const auto& [at, confidence] : keypoints) {
    figure.box = enclosing(figure.box, {at.x, at.y, at.x, at.y});
    figure.score += confidence;
  }
  figure.score /= static_cast<float>(keypoints.size());
  return figure;
}

}  // namespace clnn
