#include "engine/runtime/kernel_trial.h"

#include <algorithm>
#include <mutex>

#include "engine/base/error.h"
#include "engine/runtime/step_runner.h"

namespace clnn {
namespace {

constexpr int kRuns = 3;

// The costliest family is the plainest. This takes its best configuration.
std::optional<Dispatch> portable_dispatch(const Problem& problem) {
  const std::vector<Choice> choices = match(problem);
  Dispatch dispatch =
      std::ranges::find(choices, choices.back().family, &Choice::family)->dispatch(problem);
  return is_portable(dispatch.source) ? std::optional(std::move(dispatch)) : std::nullopt;
}

// An application's own queue may not.
bool can_profile(Engine& engine) try {
  return engine.device().make_queue(true) != nullptr;
} catch (const Error&) {
  return false;
}

}  // namespace

// By more than the noise of a short measurement.
bool KernelTrial::is_slower() const {
  return portable_microseconds > 0 && microseconds > 1.25 * portable_microseconds + 10;
}

KernelTrial try_kernel(Engine& engine, const Problem& problem, const Choice& choice) {
  static std::mutex device_turn;
  const Dispatch tuned = choice.dispatch(problem);
  const std::optional<Dispatch> portable = portable_dispatch(problem);
  KernelTrial trial{.has_portable_kernel = portable.has_value()};
  try {
    text_of(tuned.source).build(engine.compile_context());
  } catch (const Error& error) {
    trial.failure = error.what();
    return trial;
  }
  if (portable) text_of(portable->source).build(engine.compile_context());
  const bool timed = can_profile(engine);
  StepRunner runner(engine, problem, 1, 1, timed);
  std::optional<HostTensor> expected;
  if (!portable) expected = runner.exact_output(0);

  // A failure of the portable kernel is the device's, and no verdict on the tuned one.
  const std::lock_guard turn(device_turn);
  if (portable) {
    runner.load(*portable);
    expected = runner.run().outputs[0];
    if (timed) trial.portable_microseconds = runner.time_microseconds(kRuns);
  }
  try {
    runner.load(tuned);
    runner.check(expected.value());
    if (timed) trial.microseconds = runner.time_microseconds(kRuns);
  } catch (const Error& error) {
    trial.failure = error.what();
  }
  return trial;
}

}  // namespace clnn
