#include "engine/device/cl/cl_memory.h"

#include <array>

#include "engine/base/error.h"

namespace clnn::opencl {

ClMemory::ClMemory(cl::Memory object, size_t size_bytes, Origin origin)
    : origin_(std::move(origin)), object_(std::move(object)), size_bytes_(size_bytes) {
  if (origin_.handover.acquire != nullptr) handover_ = std::make_unique<Handover>(origin_.handover);
}

const ClMemory& ClMemory::of(const Memory& memory) {
  const auto* ours = dynamic_cast<const ClMemory*>(&memory);
  require(ours != nullptr, "the memory belongs to an engine that does not run on OpenCL");
  return *ours;
}

cl_int ClMemory::bind(cl_kernel kernel, cl_uint index) const {
  return clSetKernelArg(kernel, index, sizeof(cl_mem), &object_());
}

void ClMemory::write(Commands& commands, size_t offset_bytes,
                     std::span<const std::byte> from) const {
  check("clEnqueueWriteBuffer",
        clEnqueueWriteBuffer(commands.queue(), handle(), CL_FALSE, offset_bytes, from.size(),
                             from.data(), 0, nullptr, commands.next_event()));
}

void ClMemory::read(Commands& commands, const Rows& rows, std::byte* to) const {
  if (rows.count == 1 || rows.stride_bytes == rows.bytes) {
    check("clEnqueueReadBuffer",
          clEnqueueReadBuffer(commands.queue(), handle(), CL_FALSE, rows.offset_bytes,
                              rows.bytes * rows.count, to, 0, nullptr, commands.next_event()));
    return;
  }
  require(rows.stride_bytes > rows.bytes, "rows of {} bytes cannot lie {} bytes apart", rows.bytes,
          rows.stride_bytes);
  // NVIDIA's driver wants even the last row's whole stride to lie inside the buffer.
  if (rows.offset_bytes + rows.count * rows.stride_bytes > size_bytes()) {
    const size_t last = rows.count - 1;
    read(commands, {rows.offset_bytes, rows.bytes, last, rows.stride_bytes}, to);
    return read(commands, {rows.offset_bytes + last * rows.stride_bytes, rows.bytes},
                to + last * rows.bytes);
  }
  const std::array<size_t, 3> origin{rows.offset_bytes % rows.stride_bytes,
                                     rows.offset_bytes / rows.stride_bytes, 0};
  const std::array<size_t, 3> host_origin{0, 0, 0};
  const std::array<size_t, 3> region{rows.bytes, rows.count, 1};
  check("clEnqueueReadBufferRect",
        clEnqueueReadBufferRect(commands.queue(), handle(), CL_FALSE, origin.data(),
                                host_origin.data(), region.data(), rows.stride_bytes, 0, rows.bytes,
                                0, to, 0, nullptr, commands.next_event()));
}

cl_int UsmMemory::bind(cl_kernel kernel, cl_uint index) const {
  return set_argument_(kernel, index, pointer_);
}

// The driver checks a buffer's bounds, but not a pointer's.
std::byte* UsmMemory::at(size_t offset_bytes, size_t bytes) const {
  require(offset_bytes <= size_bytes() && bytes <= size_bytes() - offset_bytes,
          "{} bytes at offset {} do not lie inside USM of {} bytes", bytes, offset_bytes,
          size_bytes());
  return pointer_ + offset_bytes;
}

void UsmMemory::write(Commands& commands, size_t offset_bytes,
                      std::span<const std::byte> from) const {
  check("clEnqueueMemcpyINTEL", copy_(commands.queue(), CL_FALSE, at(offset_bytes, from.size()),
                                      from.data(), from.size(), 0, nullptr, commands.next_event()));
}

void UsmMemory::read(Commands& commands, const Rows& rows, std::byte* to) const {
  for (size_t row = 0; row < rows.count; ++row) {
    const std::byte* from = at(rows.offset_bytes + row * rows.stride_bytes, rows.bytes);
    check("clEnqueueMemcpyINTEL", copy_(commands.queue(), CL_FALSE, to + row * rows.bytes, from,
                                        rows.bytes, 0, nullptr, commands.next_event()));
  }
}

}  // namespace clnn::opencl
