#pragma once

#include <functional>
#include <future>
#include <mutex>

#include "engine/models/sized_models.h"

namespace clnn::gst {

// The model that an element runs, while its `model` property and the picture's size change. Only
// current() may be called from other threads than the streaming one.
class ModelSlot {
 public:
  using Model = std::shared_ptr<const LoadedModel>;

  // Null before the first use().
  Model current() const;
  void use(const std::shared_ptr<Engine>& engine, Model model);
  // Blocks if the model must be built for this size.
  void follow_size(std::optional<Size> picture);

  // The old model goes on running while another thread builds the next.
  void start_building(std::function<Model()> build);
  bool is_building() const { return next_.valid(); }
  // Null until it is ready. Throws what the build threw.
  Model take_built();

  // Waits for a build, and drops every model.
  void clear();

 private:
  void publish(Model model);

  mutable std::mutex mutex_;
  Model current_;
  std::optional<SizedModels> sizes_;
  std::future<Model> next_;
};

}  // namespace clnn::gst
