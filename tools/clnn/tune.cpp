#include <algorithm>

#include "engine/base/error.h"
#include "engine/dispatch/families/gemm_cost.h"
#include "engine/models/prepared_model.h"
#include "engine/models/vision_model.h"
#include "engine/runtime/loaded_program.h"
#include "tools/clnn/commands.h"
#include "tools/clnn/model_inputs.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

Json report_layer(const Problem& problem, const std::vector<Measurement>& trials, size_t number) {
  Json list = Json::array();
  const Measurement* best = nullptr;
  for (const Measurement& trial : trials) {
    list.push_back({{"kernel", trial.choice->family->name},
                    {"parameters", trial.choice->parameters},
                    {"estimate", trial.choice->cost}});
    if (const GemmCostModel* model = trial.choice->family->cost_model) {
      list.back()["costs"] = by_name(model->costs);
      list.back()["counts"] =
          by_name(count_costs(problem, model->work(problem, trial.choice->parameters)));
    }
    if (!trial.failure.empty()) {
      list.back()["failure"] = trial.failure;
      fmt::print(stderr, "     {} is left out: {}\n", to_string(*trial.choice), trial.failure);
      continue;
    }
    list.back()["microseconds"] = trial.microseconds;
    if (best == nullptr || trial.microseconds < best->microseconds) best = &trial;
  }
  if (best != nullptr) {
    fmt::print(stderr, "{:3}  {}: {:.1f} us, from {:.1f}, with {}\n", number, problem_key(problem),
               best->microseconds, trials[0].microseconds, to_string(*best->choice));
  }
  return {{"problem", problem_key(problem)}, {"trials", list}};
}

}  // namespace

void tune(const Options& options) {
  const OnnxModel model = read_onnx_model(options.model);
  const auto engine = Engine::open(options.device);
  Json layers = Json::array();
  BuildOptions build = build_options(options);
  build.tuning.mode = Tuning::tune;
  build.tuning.max_trials = options.max_trials;
  const TuningProgress progress = [&](const Problem& problem,
                                      const std::vector<Measurement>& trials) {
    layers.push_back(report_layer(problem, trials, layers.size() + 1));
  };
  // A model is tuned as `bench` runs it and as its element does; they differ in a few last layers.
  build_program(engine, network_of(model, options.model, options.shapes), build, progress);
  std::optional<PreparedModel> prepared;
  try {
    prepared = prepare_model(model, {.preset = options.preset});
  } catch (const Error&) {
    if (!options.preset.empty()) throw;
  }
  if (prepared) {
    if (options.batch == 0)
      build.batch = default_batch(engine->info(), prepared->description.recipe.input);
    build_program(engine, std::move(prepared->topology), build, progress);
  }
  const std::string file = TuningCache(options.tuning_cache).file().string();
  if (options.json)
    return print_json({{"device", engine->info().name}, {"cache", file}, {"layers", layers}});
  fmt::print("{} new layers measured on {}; the choices are in {}\n", layers.size(),
             engine->info().name, file);
}

}  // namespace clnn::tool
