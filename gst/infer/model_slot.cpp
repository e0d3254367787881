#include "gst/infer/model_slot.h"

namespace clnn::gst {

ModelSlot::Model ModelSlot::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

// The last one is destroyed outside the lock, as that waits for the device.
void ModelSlot::publish(Model model) {
  const std::lock_guard lock(mutex_);
  current_.swap(model);
}

void ModelSlot::use(const std::shared_ptr<Engine>& engine, Model model) {
  sizes_.emplace(engine, model);
  publish(std::move(model));
}

void ModelSlot::follow_size(std::optional<Size> picture) {
  publish(sizes_.value().for_picture(picture));
}

void ModelSlot::start_building(std::function<Model()> build) {
  next_ = std::async(std::launch::async, std::move(build));
}

ModelSlot::Model ModelSlot::take_built() {
  const bool is_ready =
      next_.valid() && next_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  return is_ready ? next_.get() : nullptr;
}

void ModelSlot::clear() {
  next_ = {};
  sizes_.reset();
  publish(nullptr);
}

}  // namespace clnn::gst
