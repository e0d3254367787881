#pragma once

#include <string>
#include <vector>

#include "engine/dispatch/matcher.h"
#include "tests/engine/tiers.h"

namespace clnn::test {

std::vector<std::string> kernel_case_names();
// Whether the case is made for that tier.
bool needs_tensor_cores(const std::string& name);
inline bool is_quantized_case(const std::string& name) { return name.starts_with("quantized"); }

// The steps of one case, as the tier would lay them out.
std::vector<Step> kernel_case_steps(const std::string& name, const Target& device, bool half);

// Up to `limit` choices of each family that belongs to the tier, starting at the `turn`th.
std::vector<Choice> choices_to_test(const Problem& problem, size_t limit, size_t turn);

// Of all cases and of pre-processing, with a few configurations of each family.
std::vector<KernelSource> case_sources(const Target& device, bool half);

}  // namespace clnn::test
