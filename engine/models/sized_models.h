#pragma once

#include <deque>

#include "engine/models/loaded_model.h"

namespace clnn {

// A model whose input follows the picture must find the same in a frame, whatever came before it.
// This keeps it built for the last few sizes, as a series of photos may come back to them.
class SizedModels {
 public:
  SizedModels(std::shared_ptr<Engine> engine, std::shared_ptr<const LoadedModel> first)
      : engine_(std::move(engine)), models_{std::move(first)} {}

  // Blocks if it must build one. `picture` is the upright size.
  const std::shared_ptr<const LoadedModel>& for_picture(std::optional<Size> picture);

 private:
  std::shared_ptr<Engine> engine_;
  std::deque<std::shared_ptr<const LoadedModel>> models_;  // The last used comes first.
};

}  // namespace clnn
