// Finding lines of text, and reading them.

#include <algorithm>
#include <sstream>

#include "engine/base/error.h"
#include "engine/models/candidates.h"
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
  if (!evidence.uses("ConvTranspose")) return {};
  // Its last two layers double the map, where a matting network's keep the size.
  const std::vector<Convolution>& layers = evidence.architecture.convolutions;
  if (evidence.outputs.size() > 1 || !origin_of(map).sigmoid || layers.empty() ||
      map.topology()[layers.back().node].shape.back() == evidence.input.width) {
    return Fit{};
  }
  // Other frameworks train the same head on other pixels.
  return Fit{evidence.is_from_paddle() ? Strength::graph : Strength::layout,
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

// Whether the classes lie along this axis, by the softmax or the last layer.
bool holds_classes(Value matrix, size_t axis) {
  Shape index(2);
  index[axis] = 1;
  Origin origin = origin_of(matrix, index);
  if (!is<op::Reduce>(origin.layer->op)) return origin.channel == 1;
  // A mean over the rows of a map, which has its channels first.
  return origin.layer->shape.size() == 4 && origin.layer->shape[1] == matrix.extent(axis);
}

// [steps, characters], whichever side of them the batch is on, and whichever comes first.
std::optional<Value> steps_of(const Evidence& evidence) {
  const Value output = evidence.outputs[0];
  Shape extents;
  std::ranges::copy_if(output.shape(), std::back_inserter(extents),
                       [](int64_t each) { return each != 1; });
  if (extents.size() != 2 || output.numeric() != Numeric::real || output.size() == 0) return {};
  const Value matrix = reshape(output, extents);
  return holds_classes(matrix, 0) && !holds_classes(matrix, 1) ? transpose(matrix, {1, 0}) : matrix;
}

// Such as a plate's country or colour.
bool has_only_vectors_besides(const Evidence& evidence) {
  return std::all_of(evidence.outputs.begin() + 1, evidence.outputs.end(), [](Value output) {
    return output.numeric() == Numeric::real && output.rank() > 0 && output.size() > 1 &&
           output.size() == std::ranges::max(output.shape());
  });
}

std::optional<Value> strip_of(const Evidence& evidence) {
  const auto steps = steps_of(evidence);
  if (!steps || !has_only_vectors_besides(evidence) || steps->extent(0) > evidence.input.width)
    return {};
  return steps;
}

bool is_wide(const Evidence& evidence) {
  return 2 * evidence.input.width >= 3 * evidence.input.height && evidence.input.height <= 128;
}

std::optional<Fit> fit_reader(const Evidence& evidence) {
  const auto steps = strip_of(evidence);
  if (!steps) return {};
  const int height = evidence.input.height;
  if (!is_wide(evidence)) return offered_if(false);
  if (evidence.outputs.size() > 1 || steps->extent(1) != evidence.outputs[0].shape().back()) {
    return Fit{};
  }
  // PaddleOCR's readers have a step for every four or eight pixels, and end in a softmax.
  const bool is_paddles = (height == 32 || height == 48) && origin_of(*steps).softmax &&
                          (evidence.is_from_paddle() || !evidence.metadata("character").empty());
  if (is_paddles || !evidence.metadata("character").empty())
    return Fit{Strength::graph, "it has PaddleOCR's scores for each step along a strip"};
  const bool is_crnn = height == 32 && steps->extent(1) == 37 && evidence.uses("LSTM");
  return is_crnn ? Fit{Strength::graph, "it has CRNN's 37 scores for each step along a strip"}
                 : Fit{};
}

// PaddleOCR's readers with an LSTM were trained at a height of 32, which their exports may leave
// open.
std::optional<Fit> fit_paddle_lstm(const Evidence& evidence) {
  const Shape& declared = evidence.model.inputs[0].shape;
  if (!evidence.uses("LSTM") || declared.size() != 4 || declared[2] != kDynamicExtent) return {};
  const std::optional<Fit> reader = fit_reader(evidence);
  if (!reader || reader->strength != Strength::graph) return reader;
  return Fit{Strength::known, "it has the LSTM and the scores of PaddleOCR's second version"};
}

std::optional<Fit> fit_lprnet(const Evidence& evidence) {
  const auto steps = strip_of(evidence);
  if (!steps || evidence.input != Size{94, 24}) return {};
  return steps->extent(0) == 18 && evidence.architecture.convolutions.size() > 8
             ? Fit{Strength::graph, "it has LPRNet's input and its 18 steps"}
             : Fit{};
}

// A flat output is cut by the length of the alphabet.
std::optional<Value> slots_of(const Evidence& evidence) {
  if (const auto steps = strip_of(evidence)) return steps;
  const Value output = evidence.outputs[0];
  const auto characters =
      static_cast<int64_t>(std::max(evidence.label_count, evidence.names.size()));
  if (output.rank() != 2 || output.extent(0) != 1 || output.numeric() != Numeric::real ||
      !has_only_vectors_besides(evidence)) {
    return {};
  }
  const Origin origin = origin_of(output);
  const int64_t width = origin.softmax ? origin.layer->shape.back() : characters;
  if (width < 2 || output.size() <= width || output.size() % width != 0) return {};
  return reshape(output, {output.size() / width, width});
}

std::optional<Fit> fit_slots(const Evidence& evidence) {
  constexpr int64_t kMostSlots = 16;
  const auto slots = slots_of(evidence);
  if (!slots || slots->extent(0) > kMostSlots) return {};
  const bool takes_bytes = numeric_of(evidence.model.inputs[0].type) == Numeric::integer;
  return takes_bytes && origin_of(*slots).softmax &&
                 evidence.input.width >= 2 * evidence.input.height
             ? Fit{Strength::graph,
                   "it takes a plate's bytes, and has a softmax for each of a few slots"}
             : offered_if(is_wide(evidence));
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

// The best class of each step, without blanks. With CTC a repeat counts once.
Head reader_head(const Evidence& evidence, Value steps, bool is_ctc, int usual_blank) {
  const int64_t classes = steps.extent(1);
  const int64_t stated = evidence.side_file.blank.value_or(usual_blank);
  require(stated >= -classes && stated < classes, "\"blank\" is {}, but it has {} classes", stated,
          classes);
  const auto blank = static_cast<int>((stated + classes) % classes);
  const auto best_of = [](Value rows) {
    const Origin origin = origin_of(rows);
    if (!origin.softmax || origin.arithmetic) rows = add_node(op::Softmax{1}, {rows});
    return add_node(op::BestClass{},
                    {rows, rows.make_filled({rows.extent(0), 1}, 1), rows.make_filled({1}, 0)});
  };
  Head head{.outputs = {best_of(steps)}, .class_count = classes, .blank = blank};
  if (blank == 0) head.labels = alphabet_of(evidence, classes);
  std::vector<Verdict> blanks{{evidence.output_name(0)}};
  for (size_t i = 1; i < evidence.outputs.size(); ++i) {
    head.outputs.push_back(best_of(reshape(evidence.outputs[i], {1, evidence.outputs[i].size()})));
    blanks.push_back({.output = evidence.output_name(i), .first_label = static_cast<int>(classes)});
  }
  head.decode = [blanks, blank, is_ctc](const Job& job, const Selection& /*selection*/) {
    Results results{.verdicts = blanks};
    const std::span pairs = checked_finite(job.output(0));
    for (size_t at = 0; at < pairs.size(); at += 2) {
      const int character = class_number(pairs[at + 1]);
      if (character != blank && (!is_ctc || at == 0 || pairs[at + 1] != pairs[at - 1]))
        results.verdicts[0].characters.push_back({character, pairs[at]});
    }
    for (size_t i = 1; i < blanks.size(); ++i) {
      const std::span best = checked_finite(job.output(i));
      results.verdicts[i].classes = {{class_number(best[1]), best[0]}};
    }
    return results;
  };
  return head;
}

auto ctc_head(int blank) {
  return [blank](const Evidence& evidence) {
    return reader_head(evidence, steps_of(evidence).value(), true, blank);
  };
}

Head head_slots(const Evidence& evidence) {
  return reader_head(evidence, slots_of(evidence).value(), false, -1);
}

// PaddleOCR applies ImageNet's figures for red, green and blue to blue, green and red.
constexpr Recipe kFinderRecipe{{960, 960},
                               ColorOrder::bgr,
                               kImageNetRecipe.mean,
                               kImageNetRecipe.std,
                               ResizeMode::shrink_to_multiple};
constexpr Recipe kLprNetRecipe{{94, 24}, ColorOrder::bgr, kCentredRecipe.mean, {128, 128, 128}};

}  // namespace

std::vector<Family> text_families() {
  return {
      {"text-db", Task::detect, kFinderRecipe, 0.6F, 1, fit_finder, head_finder},
      {"text-ctc", Task::classify, kPaddleReaderRecipe, 0, 1, fit_reader, ctc_head(0)},
      {.preset = "text-ctc-blank-last",
       .task = Task::classify,
       .recipe = resized(kUnitRecipe, ResizeMode::stretch, {128, 32}),
       .fit =
           [](const Evidence& evidence) {
             return strip_of(evidence) ? std::optional(offered_if(is_wide(evidence)))
                                       : std::nullopt;
           },
       .head = ctc_head(-1),
       .needs_recipe = true},
      {"text-ctc-32", Task::classify, resized(kPaddleReaderRecipe, ResizeMode::height, {320, 32}),
       0, 1, fit_paddle_lstm, ctc_head(0)},
      {"lprnet", Task::classify, kLprNetRecipe, 0, 1, fit_lprnet, ctc_head(-1)},
      {.preset = "text-slots",
       .task = Task::classify,
       .recipe = resized({}, ResizeMode::stretch, {128, 64}),
       .fit = fit_slots,
       .head = head_slots,
       .needs_recipe = true},
  };
}

}  // namespace clnn
