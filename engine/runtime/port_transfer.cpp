#include "engine/runtime/port_transfer.h"

#include "engine/base/error.h"

namespace clnn {
namespace {

constexpr size_t kVectorAlignmentBytes = 32;

std::vector<std::byte> room_for(const TensorView& view, int samples) {
  return std::vector<std::byte>(samples * view.sample_stride * size_of(view.type));
}

}  // namespace

Shape batch_shape(const ProgramPort& port, int samples) {
  const Shape& shape = port.view.shape;
  if (shape.empty()) return samples == 1 ? shape : Shape{samples};
  return with_extent(shape, 0, shape[0] * samples);
}

size_t shared_bytes(const ProgramPort& port, int samples) {
  return samples * port.view.sample_stride * size_of(port.view.type) + kOverreadBytes;
}

void check_shared(const ProgramPort& port, const Memory& memory, int samples) {
  if (const auto image = memory.image()) {
    const size_t bytes = static_cast<size_t>(image->width) * image->height * image->texel_bytes();
    const size_t needed = shared_bytes(port, samples) - kOverreadBytes;
    require(bytes == needed, "the image for \"{}\" has {} bytes of texels, and the tensor {}",
            port.name, bytes, needed);
    return;
  }
  require(
      memory.size_bytes() >= shared_bytes(port, samples),
      "the memory for \"{}\" has {} bytes and needs {}, as kernels read up to {} past the values",
      port.name, memory.size_bytes(), shared_bytes(port, samples), kOverreadBytes);
  require(memory.is_aligned_to(kVectorAlignmentBytes),
          "the memory for \"{}\" must start at a multiple of {} bytes", port.name,
          kVectorAlignmentBytes);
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
  const Memory* const memory = replay.memory(output).get();
  queue.with_access({&memory, 1},
                    [&] { queue.read(*memory, {.bytes = bytes.size()}, bytes.data()); });
  queue.finish();
  return HostTensor::from_bytes(batch_shape(output, samples), output.view.type, bytes);
}

}  // namespace clnn
