// Finding lines of text, and reading them.

#include <algorithm>
#include <sstream>

#include "engine/tasks/candidates.h"
#include "engine/vision/text_lines.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

std::optional<Fit> fit_finder(const Evidence& evidence) {
  const Value map = evidence.outputs[0];
  if (map.numeric() != Numeric::real || map.rank() < 3 ||
      map.shape().back() != evidence.input.width ||
      map.size() != int64_t{evidence.input.width} * evidence.input.height) {
    return {};
  }
  if (evidence.outputs.size() > 1 || !origin_of(map).sigmoid || !evidence.uses("ConvTranspose"))
    return Fit{};
  if (evidence.is_from_paddle())
    return Fit{Strength::graph,
               "it has one probability for each pixel, from a transposed convolution of Paddle's"};
  return Fit{Strength::shape,
             "it has one probability for each pixel, from a transposed convolution"};
}

Head head_finder(const Evidence& evidence) {
  return {.outputs = {with_sigmoid(evidence.outputs[0])},
          .decode =
              [input = evidence.input](const Job& job, const Selection& selection) {
                return Results{
                    find_text_lines(checked_finite(job.output(0)), input, selection.threshold)};
              },
          .class_count = 1,
          .labels = {"text"}};
}

// [steps, characters], whichever side of the steps the batch is on.
std::optional<Value> steps_of(const Evidence& evidence) {
  const Value output = evidence.outputs[0];
  if (evidence.outputs.size() != 1 || output.rank() != 3 || output.numeric() != Numeric::real ||
      std::min(output.extent(0), output.extent(1)) != 1 || output.extent(2) < 2 ||
      output.size() <= output.extent(2)) {
    return {};
  }
  return reshape(output, {output.size() / output.extent(2), output.extent(2)});
}

std::optional<Fit> fit_reader(const Evidence& evidence) {
  const auto steps = steps_of(evidence);
  if (!steps) return {};
  const bool along_a_strip =
      evidence.input.width >= 2 * evidence.input.height && steps->extent(0) < evidence.input.width;
  return along_a_strip ? Fit{Strength::graph, "it has scores for each step along a strip"} : Fit{};
}

// The blank, then the characters.
std::vector<std::string> alphabet_of(const Evidence& evidence, int64_t classes) {
  std::vector<std::string> alphabet{""};
  const auto add = [&](char first, char last) {
    for (char letter = first; letter <= last; ++letter) alphabet.emplace_back(1, letter);
  };
  std::istringstream lines(evidence.metadata("character"));
  for (std::string line; std::getline(lines, line);) alphabet.push_back(line);
  if (alphabet.size() > 1) {
    if (std::ssize(alphabet) + 1 == classes) add(' ', ' ');
  } else if (classes == 97 && evidence.is_from_paddle()) {  // PaddleOCR's English models.
    add('0', '~');
    add('!', '/');
    alphabet.resize(classes, " ");
  } else if (classes == 37) {
    add('0', '9');
    add('a', 'z');
  }
  return std::ssize(alphabet) == classes ? alphabet : std::vector<std::string>();
}

// Greedy CTC: the best class of each step, without repeats and blanks.
Head head_reader(const Evidence& evidence) {
  Value steps = steps_of(evidence).value();
  if (!origin_of(steps).softmax) steps = add_node(op::Softmax{1}, {steps});
  const Value best = add_node(op::BestClass{}, {steps, steps.make_filled({steps.extent(0), 1}, 1),
                                                steps.make_filled({1}, 0)});
  return {.outputs = {best},
          .decode =
              [name = evidence.output_name(0)](const Job& job, const Selection& /*selection*/) {
                const std::span pairs = checked_finite(job.output(0));
                Verdict text{name};
                for (size_t at = 0; at < pairs.size(); at += 2) {
                  if (pairs[at + 1] != 0 && (at == 0 || pairs[at + 1] != pairs[at - 1]))
                    text.characters.push_back({class_number(pairs[at + 1]), pairs[at]});
                }
                return Results{.verdicts = {text}};
              },
          .class_count = steps.extent(1),
          .labels = alphabet_of(evidence, steps.extent(1)),
          .reads_text = true};
}

// PaddleOCR applies ImageNet's figures for red, green and blue to blue, green and red.
constexpr Recipe kFinderRecipe{{960, 960},
                               ColorOrder::bgr,
                               kImageNetRecipe.mean,
                               kImageNetRecipe.std,
                               ResizeMode::shrink_to_multiple};
constexpr Recipe kReaderRecipe{{320, 48},          ColorOrder::bgr,    kCentredRecipe.mean,
                               kCentredRecipe.std, ResizeMode::height, 128};

constexpr Family kFamilies[] = {
    {"text-db", Task::detect, kFinderRecipe, 0.6F, 1, fit_finder, head_finder},
    {"text-ctc", Task::classify, kReaderRecipe, 0, 1, fit_reader, head_reader},
};

}  // namespace

std::span<const Family> text_families() { return kFamilies; }

}  // namespace clnn
