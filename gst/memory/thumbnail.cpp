#include "gst/memory/thumbnail.h"

#include "engine/passes/tensor_view.h"

namespace clnn::gst {

Thumbnails::Thumbnails(std::shared_ptr<Engine> engine, Size size, ColorOrder colors)
    : engine_(std::move(engine)),
      recipe_{.input = size, .color_order = colors},
      preprocessor_(*engine_),
      queue_(engine_->device().make_queue(false)) {
  target_.view =
      row_major_view({colors == ColorOrder::grey ? 1 : 3, size.height, size.width}, DataType::f32);
  target_.memory = engine_->device().allocate(target_.view.sample_stride * sizeof(float));
}

std::vector<float> Thumbnails::of(const Frame& frame, const Rect& region) {
  std::vector<float> values(target_.view.sample_stride);
  const std::span bytes = std::as_writable_bytes(std::span(values));
  frame.ready.wait();
  preprocessor_.enqueue(*queue_, frame, place(region, {}, 1, recipe_), recipe_, target_);
  queue_->read(*target_.memory, {.bytes = bytes.size()}, bytes.data());
  queue_->finish();
  preprocessor_.release();
  return values;
}

}  // namespace clnn::gst
