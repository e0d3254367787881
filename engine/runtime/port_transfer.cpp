#include "engine/runtime/port_transfer.h"

namespace clnn {
namespace {

std::vector<std::byte> room_for(const TensorView& view, int samples) {
  return std::vector<std::byte>(samples * view.sample_stride * size_of(view.type));
}

}  // namespace

Shape batch_shape(const ProgramPort& port, int samples) {
  const Shape& shape = port.view.shape;
  if (shape.empty()) return samples == 1 ? shape : Shape{samples};
  return with_extent(shape, 0, shape[0] * samples);
}

std::vector<std::byte> pack_samples(const ProgramPort& port, const HostTensor& tensor,
                                    int samples) {
  TensorView stacked = port.view;
  stacked.shape.insert(stacked.shape.begin(), samples);
  stacked.strides.insert(stacked.strides.begin(), stacked.sample_stride);
  std::vector<std::byte> bytes = room_for(port.view, samples);
  tensor.pack_as(stacked.shape, stacked, bytes);
  return bytes;
}

HostTensor read_samples(Queue& queue, const Replay& replay, const ProgramPort& output,
                        int samples) {
  std::vector<std::byte> bytes = room_for(output.view, samples);
  queue.read(*replay.memory(output), {.bytes = bytes.size()}, bytes.data());
  queue.finish();
  return HostTensor::from_bytes(batch_shape(output, samples), output.view.type, bytes);
}

}  // namespace clnn
