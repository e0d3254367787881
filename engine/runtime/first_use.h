#pragma once

#include <set>
#include <string>

#include "engine/compiler/plan.h"

namespace clnn {

// On a device that is not proven, each tuned kernel has to pass a trial before its first use. The
// verdicts are kept on disk, for each device and driver.
class FirstUse {
 public:
  explicit FirstUse(Engine& engine);

  // Keeps the kernels that have failed out of the plans for `target`.
  void restrict(Target& target) const;
  bool needs_check(const KernelText& kernel) const;
  // Tries the launches that have kept their step. False if one failed, so that the program has to
  // be planned again. Each failure is a line on standard error.
  bool check(const Plan& plan, const Target& target);

 private:
  void refuse(const Choice& choice, bool with_family);

  Engine& engine_;
  std::string key_;
  std::set<std::string> passed_;  // Hashes of sources.
  std::set<std::string> refused_;
};

}  // namespace clnn
