#include "engine/models/sized_models.h"

#include <algorithm>

namespace clnn {
namespace {

constexpr size_t kSizesKept = 4;

}  // namespace

const std::shared_ptr<const LoadedModel>& SizedModels::for_picture(std::optional<Size> picture) {
  const auto kept =
      std::ranges::find_if(models_, [&](const auto& each) { return each->model().suits(picture); });
  if (kept != models_.end()) {
    std::rotate(models_.begin(), kept, std::next(kept));
  } else {
    models_.push_front(
        std::make_shared<const LoadedModel>(engine_, models_[0]->settings(), picture));
    if (models_.size() > kSizesKept) models_.pop_back();
  }
  return models_[0];
}

}  // namespace clnn
