#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>

#include "engine/dispatch/application_kernel.h"
#include "engine/dispatch/tuning_cache.h"

namespace clnn {

// One candidate's result on the device.
struct Measurement {
  const Choice* choice = nullptr;
  std::string failure;  // Why it was not timed: it did not build, or its output was wrong.
  double microseconds = 0;
};

// Times some of the choices, from the first on. It is the only way in which planning uses a device.
using Measure = std::function<std::vector<Measurement>(const Problem&, const std::vector<Choice>&)>;

// Picks every kernel of one program. Show it the steps in their order.
class KernelChooser {
 public:
  struct Decision {
    Choice choice;
    const ApplicationKernel* application = nullptr;  // If set, it runs the step instead.
    // Every kernel for this operation that cannot run it or has been outranked.
    std::vector<Rejection> rejections;

    std::string kernel_name() const { return application ? application->name : to_string(choice); }
    Dispatch dispatch(const Problem& problem) const;
  };

  // Without `measure`, Tuning::tune acts as Tuning::cache.
  explicit KernelChooser(const BuildOptions& options, Measure measure = {});

  // In this order: an application's kernel, the tuning cache, a new measurement, the target's
  // shipped tuning, and the estimates. Throws Error, with each reason, if no kernel can run it.
  Decision choose(const Problem& problem);
  // One kernel for steps that share a launch, with the largest step first. Nothing if none runs
  // them all about as well as their own would.
  std::optional<std::vector<Decision>> choose_shared(std::span<const Problem> problems) const;

 private:
  Decision rank_kernels(const Problem& problem) const;
  size_t tune(const Problem& problem, const std::vector<Choice>& choices);
  size_t choose_unmeasured(const Problem& problem, const std::vector<Choice>& choices);

  const BuildOptions& options_;
  Measure measure_;
  std::optional<TuningCache> cache_;  // Empty if tuning is off.
  std::set<std::string> binaries_in_use_;
};

}  // namespace clnn
