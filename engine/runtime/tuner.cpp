#include "engine/runtime/tuner.h"

#include <algorithm>
#include <limits>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/runtime/step_runner.h"

namespace clnn {
namespace {

constexpr int kQuickRuns = 2;
constexpr int kFullRuns = 10;
constexpr double kHopeless = 1.5;  // Times the best so far, after the quick runs.
constexpr double kSlack = 4;       // Both kernels round, and real layers have longer sums.

void check_output(StepRunner& runner, const HostTensor& expected, const Step& step) {
  const StepRunner::Outcome outcome = runner.run();
  const double error = relative_error(outcome.outputs[0], expected);
  require(!outcome.wrote_outside, "it wrote outside its output");
  require(error <= kSlack * tolerance_of(step), "its output is off by {:.1e}", error);
}

}  // namespace

Tuner::Tuner(Engine& engine, const TuningOptions& options)
    : engine_(engine), options_(options), selector_(options.mode, options.cache) {}

std::vector<Trial> Tuner::measure(const Problem& problem, const std::vector<Choice>& choices) {
  std::vector<Trial> trials(std::clamp<size_t>(options_.max_trials, 1, choices.size()));
  std::vector<Dispatch> dispatches(trials.size());
  for_each_in_parallel(trials.size(), compile_threads(problem.device), [&](size_t i) {
    trials[i].choice = &choices[i];
    try {
      dispatches[i] = choices[i].dispatch(problem);
      text_of(dispatches[i].source).build(engine_.compile_context());
    } catch (const Error& error) {
      trials[i].failure = error.what();
    }
  });

  // The costliest choice is the plainest kernel, and the others must agree with it.
  StepRunner runner(engine_, problem, 1, 1);
  runner.load(choices.back().dispatch(problem));
  const HostTensor expected = runner.run().outputs[0];
  double best = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < trials.size(); ++i) {
    Trial& trial = trials[i];
    if (!trial.failure.empty()) continue;
    try {
      runner.load(dispatches[i]);
      check_output(runner, expected, problem.step);
      trial.microseconds = runner.time_microseconds(kQuickRuns);
      if (trial.microseconds < kHopeless * best) {
        trial.microseconds = std::min(trial.microseconds, runner.time_microseconds(kFullRuns));
      }
      best = std::min(best, trial.microseconds);
    } catch (const Error& error) {
      trial.failure = error.what();
    }
  }
  return trials;
}

size_t Tuner::choose(const Problem& problem, const std::vector<Choice>& choices) {
  TuningCache* cache = selector_.cache();
  if (options_.mode != Tuning::tune || choices.size() == 1 || cache->find(problem, choices)) {
    return selector_.choose(problem, choices);
  }

  const std::vector<Trial> trials = measure(problem, choices);
  if (options_.progress) options_.progress(problem, trials);
  const auto best =
      std::min_element(trials.begin(), trials.end(), [](const Trial& a, const Trial& b) {
        return std::pair(!a.failure.empty(), a.microseconds) <
               std::pair(!b.failure.empty(), b.microseconds);
      });
  require(best->failure.empty(), "no kernel passed the tuner's check: {}", best->failure);
  cache->insert(problem, *best->choice, best->microseconds);
  cache->save();  // At once, so that an interrupted tuning loses nothing.
  return best - trials.begin();
}

}  // namespace clnn
