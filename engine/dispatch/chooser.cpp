#include "engine/dispatch/chooser.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/dispatch/families/all.h"
#include "engine/dispatch/layer_geometry.h"
#include "engine/dispatch/shipped_tuning.h"

namespace clnn {
namespace {

// Stands in a launch's choice for any kernel of the application's.
const KernelFamily kApplication{.name = "application"};

// The costs of a family with a fitted model are microseconds, of which a large layer can lose many.
bool is_nearly_as_cheap(const Choice& choice, const Choice& cheapest) {
  return choice.cost <= 1.15 * cheapest.cost &&
         (cheapest.family->cost_model == nullptr || choice.cost <= 1.02 * cheapest.cost + 0.6);
}

// Steps with the same key mostly have the same source.
std::string binary_key(const Step& step, const Choice& choice) {
  const Expression* epilogue = epilogue_of(step.op);
  if (epilogue == nullptr) return to_string(choice);
  const Geometry geometry = geometry_of(step);
  std::string key = fmt::format(
      "{} {} {} {} {} {} {}", to_string(choice), epilogue->summary(), geometry.is_pointwise(),
      norm_epsilon_of(step).has_value(), name_of(step.inputs[0].type), name_of(step.output.type),
      is_aligned(step.output, channel_axis(step.op, step.output.shape.size()), kChannelAlignment));
  // A depthwise window is compiled in, and so is the room for a patch, which follows the padded
  // line.
  if (is<op::SeparableConv>(step.op) || is_depthwise(step.op, step.inputs[1].shape)) {
    for (const op::Window& window : {geometry.y, geometry.x})
      key += fmt::format(" {} {} {}", window.size, window.stride, window.dilation);
  } else if (choice.family == &kConvWgmmaPatch || choice.family == &kConvPersistentPatch) {
    key += fmt::format(" {} {} {} {}", geometry.width, geometry.x.pad_before, geometry.y.stride,
                       geometry.depth());
  }
  return key;
}

bool is_same_kernel(const Choice& a, const Choice& b) {
  return a.family == b.family && a.parameters == b.parameters;
}

}  // namespace

Dispatch KernelChooser::Decision::dispatch(const Problem& problem) const {
  return application ? dispatch_application(*application, problem) : choice.dispatch(problem);
}

KernelChooser::KernelChooser(const BuildOptions& options, Measure measure)
    : options_(options), measure_(std::move(measure)) {
  if (options.tuning.mode != Tuning::off) cache_.emplace(options.tuning.cache);
}

KernelChooser::Decision KernelChooser::choose(const Problem& problem) {
  Decision decision = rank_kernels(problem);
  if (decision.application) return decision;
  const std::vector<Choice> choices = match(problem);
  const bool measures = measure_ && options_.tuning.mode == Tuning::tune && choices.size() > 1 &&
                        !cache_->find(problem, choices);
  decision.choice =
      choices.at(measures ? tune(problem, choices) : choose_unmeasured(problem, choices));
  return decision;
}

std::optional<std::vector<KernelChooser::Decision>> KernelChooser::choose_shared(
    std::span<const Problem> problems) const {
  std::vector<Choice> common = match(problems[0]);
  double allowed = common[0].cost;
  std::erase_if(common, [](const Choice& choice) { return !choice.family->shares_launches; });
  for (const Problem& problem : problems.subspan(1)) {
    const std::vector<Choice> own = match(problem);
    allowed += own[0].cost + problem.target.launch_microseconds;
    std::vector<Choice> kept;
    for (const Choice& choice : common) {
      const auto same = std::ranges::find_if(
          own, [&](const Choice& other) { return is_same_kernel(choice, other); });
      if (same != own.end())
        kept.push_back({choice.family, choice.parameters, choice.cost + same->cost});
    }
    common = std::move(kept);
  }
  std::erase_if(common, [&](const Choice& choice) { return choice.cost > allowed; });
  if (common.empty()) return {};
  // The largest step sets the launch's time, so what was measured for it wins.
  const std::optional<size_t> tuned = cache_ ? cache_->find(problems[0], common) : std::nullopt;
  const Choice& best =
      tuned ? common[*tuned] : *std::ranges::min_element(common, {}, &Choice::cost);
  std::vector<Decision> decisions;
  for (const Problem& problem : problems)
    decisions.emplace_back(rank_kernels(problem)).choice = best;
  return decisions;
}

KernelChooser::Decision KernelChooser::rank_kernels(const Problem& problem) const {
  Decision decision{{&kApplication}};
  std::vector<std::string> own;
  for (const KernelFamily* family : kernel_families()) {
    if (!family->implements(problem.step.op)) continue;
    const std::string reason(rejection(*family, problem));
    if (reason.empty()) {
      own.emplace_back(family->name);
    } else {
      decision.rejections.push_back({std::string(family->name), reason});
    }
  }

  std::vector<const ApplicationKernel*> able;
  for (const ApplicationKernel& kernel : options_.kernels) {
    if (kernel.operation != operation_name(problem.step.op)) continue;
    if (std::string reason = rejection(kernel, problem); !reason.empty()) {
      decision.rejections.push_back({kernel.name, std::move(reason)});
      continue;
    }
    able.push_back(&kernel);
    const bool beats_own = own.empty() || kernel.priority > 0;
    if (beats_own &&
        (decision.application == nullptr || kernel.priority > decision.application->priority)) {
      decision.application = &kernel;
    }
  }

  if (own.empty() && decision.application == nullptr) {
    std::string reasons;
    for (const auto& [kernel, reason] : decision.rejections)
      reasons += fmt::format("; {} {}", kernel, reason);
    fail("no kernel can run it{}", reasons.empty() ? "; give one in the build options" : reasons);
  }
  const std::string outranked =
      "is outranked by " + (decision.application != nullptr ? decision.application->name : own[0]);
  for (const ApplicationKernel* kernel : able) {
    if (kernel != decision.application) decision.rejections.push_back({kernel->name, outranked});
  }
  if (decision.application != nullptr) {
    for (const std::string& name : own) decision.rejections.push_back({name, outranked});
  }
  return decision;
}

size_t KernelChooser::tune(const Problem& problem, const std::vector<Choice>& choices) {
  const std::vector<Measurement> measured = measure_(problem, choices);
  const auto best = std::ranges::min_element(measured, {}, [](const Measurement& each) {
    return std::pair(!each.failure.empty(), each.microseconds);
  });
  require(best->failure.empty(), "no kernel passed the tuner's check: {}", best->failure);
  cache_->insert(problem, *best->choice, best->microseconds);
  cache_->save();  // At once, so that an interrupted tuning loses nothing.
  return best - measured.begin();
}

// A kernel that is nearly the cheapest wins if an earlier step uses it, as every further binary
// adds a third of a second to the first start.
size_t KernelChooser::choose_unmeasured(const Problem& problem,
                                        const std::vector<Choice>& choices) {
  std::optional<size_t> chosen = cache_ ? cache_->find(problem, choices) : std::nullopt;
  if (!chosen && cache_) chosen = find_shipped(problem, choices);
  for (size_t i = 0; !chosen && i < choices.size() && is_nearly_as_cheap(choices[i], choices[0]);
       ++i) {
    if (binaries_in_use_.contains(binary_key(problem.step, choices[i]))) chosen = i;
  }
  binaries_in_use_.insert(binary_key(problem.step, choices[chosen.value_or(0)]));
  return chosen.value_or(0);
}

}  // namespace clnn
