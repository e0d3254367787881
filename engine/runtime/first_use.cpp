#include "engine/runtime/first_use.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/device/disk_cache.h"
#include "engine/dispatch/families/all.h"
#include "engine/runtime/kernel_trial.h"

namespace clnn {
namespace {

constexpr int kFormat = 1;
constexpr int kMostTimedSamples = 4;

DiskCache verdict_files() {
  const std::filesystem::path base = cache_directory();
  return DiskCache(base.empty() ? base : base / "checks");
}

// The smallest layer of each kernel.
std::vector<const PlannedLaunch*> launches_to_try(const Plan& plan) {
  std::map<const KernelText*, const PlannedLaunch*> by_kernel;
  for (const PlannedLaunch& launch : plan.launches) {
    if (!launch.step) continue;
    const PlannedLaunch*& smallest = by_kernel[launch.source.get()];
    if (smallest == nullptr || launch.moved_bytes < smallest->moved_bytes) smallest = &launch;
  }
  std::vector<const PlannedLaunch*> launches;
  for (const auto& each : by_kernel) launches.push_back(each.second);
  std::ranges::sort(launches);
  return launches;
}

std::string cause_of(const KernelTrial& trial) {
  if (!trial.failure.empty()) return trial.failure.substr(0, trial.failure.find(":\n"));
  if (!trial.is_slower()) return {};
  return fmt::format("it takes {:.0f} us, and the portable kernel {:.0f}", trial.microseconds,
                     trial.portable_microseconds);
}

}  // namespace

// A new release may have mended a kernel, and so starts afresh.
FirstUse::FirstUse(Engine& engine) : engine_(engine) {
  const DeviceInfo& device = engine.info();
  key_ = content_hash(fmt::format("{}\n{}\n{}\n{}\n{}", device.platform, device.name,
                                  device.driver_version, device.ptx_architecture, CLNN_VERSION));
  try {
    const auto stored = nlohmann::json::parse(verdict_files().read(key_).value_or("{}"));
    if (stored.value("format", 0) != kFormat) return;
    stored.at("passed").get_to(passed_);
    stored.at("refused").get_to(refused_);
  } catch (const nlohmann::json::exception&) {
    passed_.clear();
  }
}

void FirstUse::restrict(Target& target) const {
  target.refused_kernels.insert(refused_.begin(), refused_.end());
  const auto lacks = [&](const KernelFamily& family) {
    return target.refused_kernels.contains(family.name);
  };
  // These have no portable kernel, so their layers stay apart.
  for (FusedOperators* fused : {&target.fused_in_fp16, &target.fused_in_fp32}) {
    fused->attention &= !lacks(kAttentionMma);
    fused->squeeze_excite &= !lacks(kSqueeze) && !lacks(kExcite);
    fused->separable &= !lacks(kSeparableMma) && !lacks(kSeparableBlocked);
    fused->normalized_dense &= !lacks(kConvMma);
  }
}

bool FirstUse::needs_check(const KernelText& kernel) const {
  return !passed_.contains(content_hash(kernel.source));
}

// A second failure in a family ends it, or a broken one would be tried in every configuration.
void FirstUse::refuse(const Choice& choice, bool with_family) {
  const std::string family(choice.family->name);
  const std::string own = to_string(choice);
  const bool is_second = std::ranges::any_of(refused_, [&](const std::string& earlier) {
    return earlier != own && earlier.starts_with(family + "(");
  });
  refused_.insert(with_family || is_second ? family : own);
}

bool FirstUse::check(const Plan& plan, const Target& target) {
  const std::vector<const PlannedLaunch*> launches = launches_to_try(plan);
  if (launches.empty()) return true;
  std::vector<KernelTrial> trials(launches.size());
  for_each_in_parallel(launches.size(), compile_threads(target), [&](size_t i) {
    const Problem problem{*launches[i]->step, target, std::min(plan.batch, kMostTimedSamples)};
    trials[i] = try_kernel(engine_, problem, launches[i]->choice);
  });
  bool all_passed = true;
  for (size_t i = 0; i < launches.size(); ++i) {
    const std::string cause = cause_of(trials[i]);
    if (cause.empty()) {
      passed_.insert(content_hash(launches[i]->source->source));
      continue;
    }
    fmt::print(stderr, "clnn: {} is replaced on {}, as {}\n", launches[i]->kernel_name, target.name,
               cause);
    refuse(launches[i]->choice, !trials[i].has_portable_kernel);
    all_passed = false;
  }
  const DiskCache files = verdict_files();
  if (files.prepare())
    files.write(
        key_,
        nlohmann::json{{"format", kFormat}, {"passed", passed_}, {"refused", refused_}}.dump());
  return all_passed;
}

}  // namespace clnn
