#include "tests/engine/shipped_configurations.h"

#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/compiler/plan.h"
#include "engine/dispatch/shipped_tuning.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/kernel_cases.h"
#include "tests/engine/stock_networks.h"

namespace clnn::test {

std::vector<Choice> shipped_configurations() {
  std::map<std::string, Choice> distinct;
  for (const auto& entry : nlohmann::json::parse(kernel_file(hopper_target().shipped_tuning))) {
    const std::string name = entry.at("kernel");
    const auto family = std::ranges::find(kernel_families(), name, &KernelFamily::name);
    require(family != kernel_families().end(), "no kernel is named {}", name);
    const Choice choice{*family, entry.at("parameters").get<Parameters>()};
    distinct.emplace(to_string(choice), choice);
  }
  std::vector<Choice> choices;
  for (const auto& entry : distinct) choices.push_back(entry.second);
  return choices;
}

bool can_run(const Choice& choice, const Problem& problem) {
  const KernelFamily& family = *choice.family;
  // A persistent kernel runs with any ring up to the longest that fits.
  const auto allows = [&](Parameters legal) {
    if (legal.contains("teams"))
      legal["stages"] = std::min(legal["stages"], choice.parameters.at("stages"));
    return legal == choice.parameters;
  };
  return family.implements(problem.step.op) && family.rejection(problem).empty() &&
         std::ranges::any_of(family.configurations(problem), allows);
}

std::vector<Step> small_layers(const Target& target) {
  GraphMaker graph;
  GraphMaker quantized;
  quantized.integer_weights = true;
  constexpr Quantization kGrid{0.03F, 140};
  for (const int64_t channels : {16, 32, 64, 80, 128, 144, 192, 256}) {
    const auto input = [&] { return graph.input({1, channels, 6, 7}); };
    graph.output(silu(graph.conv(input(), channels)));
    graph.output(silu(graph.square_conv(input(), channels, 3)));
    graph.output(graph.conv(graph.square_conv(input(), channels, 3, 1, channels), channels));
    graph.output(graph.conv(graph.input({1, 64, 6, 7}), channels));
    graph.output(graph.square_conv(graph.input({1, 64, 6, 7}), channels, 3));
    graph.output(graph.conv(graph.square_conv(input(), channels, 3, 2, channels), 2 * channels));

    const Value bytes = rounded_to(quantized.conv(quantized.input({1, 3, 6, 7}), channels), kGrid);
    if (channels == 64)
      quantized.output(quantized.conv(rounded_to(quantized.conv(bytes, 256), kGrid), 16));
    for (const int64_t window : {1, 3}) {
      const Value result = rounded_to(silu(quantized.square_conv(bytes, channels, window)), kGrid);
      quantized.output(quantized.conv(result, 16));
    }
  }
  graph.output(graph.square_conv(graph.input({1, 3, 16, 16}), 64, 7, 2));
  graph.output(graph.square_conv(graph.input({1, 3, 16, 16}), 64, 3, 2));
  std::vector<Step> steps;
  for (const Topology* network : {&graph.topology, &quantized.topology})
    std::ranges::move(plan_steps(*network, target, {.reorder_inputs = true}).steps,
                      std::back_inserter(steps));
  for (const std::string& name : kernel_case_names())
    std::ranges::move(kernel_case_steps(name, target, true), std::back_inserter(steps));
  return steps;
}

std::vector<KernelSource> shipped_sources() {
  const Target target = hopper_target();
  std::vector<Step> steps;
  for (const Topology& network : {resnet50(), yolov8(16), yolov8(32), yolox_nano(), vit_b16()})
    std::ranges::move(plan_steps(network, target, {.reorder_inputs = true}).steps,
                      std::back_inserter(steps));
  std::ranges::move(small_layers(target), std::back_inserter(steps));

  // A layer for which the configuration is shipped comes before one that it merely suits.
  std::map<std::string, KernelSource> measured;
  std::vector<Problem> problems;
  for (const Step& step : steps) {
    for (const int batch : {1, 8, 16, 32}) {
      const Problem& problem = problems.emplace_back(Problem{step, target, batch});
      const std::vector<Choice> choices = match(problem);
      const auto shipped = find_shipped(problem, choices);
      if (shipped && !measured.contains(to_string(choices[*shipped])))
        measured[to_string(choices[*shipped])] = choices[*shipped].dispatch(problem).source;
    }
  }
  std::vector<KernelSource> sources;
  for (const Choice& choice : shipped_configurations()) {
    if (measured.contains(to_string(choice))) {
      sources.push_back(measured.at(to_string(choice)));
      continue;
    }
    const auto suited =
        std::ranges::find_if(problems, [&](const Problem& each) { return can_run(choice, each); });
    require(suited != problems.end(), "{} suits no layer", to_string(choice));
    sources.push_back(choice.dispatch(*suited).source);
  }
  return sources;
}

}  // namespace clnn::test
