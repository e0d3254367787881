#pragma once

#include <string>
#include <vector>

#include "engine/dispatch/family.h"

namespace clnn {

struct Choice {
  const KernelFamily* family = nullptr;
  Parameters parameters;
  double cost = 0;

  Dispatch dispatch(const Problem& problem) const;
};

// Why the family cannot run this case of its operator; empty if it can.
std::string_view rejection(const KernelFamily& family, const Problem& problem);

// Every legal choice, cheapest first. Throws Error, with each family's reason, if there is none.
std::vector<Choice> match(const Problem& problem);

// As "conv_mma(stages=3 tile_rows=128)".
std::string to_string(const Choice& choice);

}  // namespace clnn
