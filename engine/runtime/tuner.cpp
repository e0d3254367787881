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

// The costliest choice is the plainest kernel. If even that is tuned, it may share a fault with the
// others, so the host computes the result.
HostTensor expected_output(StepRunner& runner, const Problem& problem, const Choice& plainest) {
  const Dispatch dispatch = plainest.dispatch(problem);
  if (is_portable(dispatch.source)) {
    runner.load(dispatch);
    return runner.run().outputs[0];
  }
  return runner.exact_output(0);
}

}  // namespace

std::vector<Measurement> measure_choices(Engine& engine, const Problem& problem,
                                         const std::vector<Choice>& choices, size_t most) {
  std::vector<Measurement> measured(std::clamp<size_t>(most, 1, choices.size()));
  std::vector<Dispatch> dispatches(measured.size());
  for_each_in_parallel(measured.size(), compile_threads(problem.target), [&](size_t i) {
    measured[i].choice = &choices[i];
    try {
      dispatches[i] = choices[i].dispatch(problem);
      text_of(dispatches[i].source).build(engine.compile_context());
    } catch (const Error& error) {
      measured[i].failure = error.what();
    }
  });

  StepRunner runner(engine, problem, 1, 1);
  const HostTensor expected = expected_output(runner, problem, choices.back());
  double best = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < measured.size(); ++i) {
    Measurement& result = measured[i];
    if (!result.failure.empty()) continue;
    try {
      runner.load(dispatches[i]);
      runner.check(expected);
      result.microseconds = runner.time_microseconds(kQuickRuns);
      if (result.microseconds < kHopeless * best) {
        result.microseconds = std::min(result.microseconds, runner.time_microseconds(kFullRuns));
      }
      best = std::min(best, result.microseconds);
    } catch (const Error& error) {
      result.failure = error.what();
    }
  }
  return measured;
}

}  // namespace clnn
