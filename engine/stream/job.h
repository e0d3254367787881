#pragma once

#include "clnn/vision_model.hpp"

namespace clnn {

// What a recurrent model remembers of one stream. A new one stands for zeros. Only the scheduler's
// thread touches the members.
struct RecurrentState {
  std::shared_ptr<const Program> program;  // The one that wrote it. Any other starts afresh.
  std::vector<std::shared_ptr<Memory>> current;
  std::vector<std::shared_ptr<Memory>> next;
};

}  // namespace clnn
