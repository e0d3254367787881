#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "clnn/sharing.hpp"
#include "engine/base/file_descriptor.h"
#include "tools/clnn/trials/trial.h"

namespace clnn::trials {
namespace {

[[noreturn]] void unavailable(const std::string& heap) {
  const std::string cause = std::generic_category().message(errno);
  throw Unavailable(fmt::format("cannot allocate from {}: {}", heap, cause));
}

FileDescriptor make_dma_buf(const std::string& heap, std::span<const std::byte> bytes) {
  const FileDescriptor allocator(open(heap.c_str(), O_RDONLY | O_CLOEXEC));
  dma_heap_allocation_data allocation{.len = bytes.size(), .fd_flags = O_RDWR | O_CLOEXEC};
  if (!allocator || ioctl(allocator.get(), DMA_HEAP_IOCTL_ALLOC, &allocation) != 0) {
    unavailable(heap);
  }
  FileDescriptor buffer(static_cast<int>(allocation.fd));
  void* const data = mmap(nullptr, bytes.size(), PROT_WRITE, MAP_SHARED, buffer.get(), 0);
  if (data == MAP_FAILED) unavailable(heap);

  // Flushes the CPU's caches on machines whose GPU does not see them.
  const auto bracket = [&](uint64_t edge) {
    dma_buf_sync sync{edge | DMA_BUF_SYNC_WRITE};
    ioctl(buffer.get(), DMA_BUF_IOCTL_SYNC, &sync);
  };
  bracket(DMA_BUF_SYNC_START);
  std::memcpy(data, bytes.data(), bytes.size());
  bracket(DMA_BUF_SYNC_END);
  munmap(data, bytes.size());
  return buffer;
}

}  // namespace

std::vector<Trial> dma_heap_trials(const std::shared_ptr<Engine>& engine, const std::string& heap) {
  std::vector<Trial> trials;
  for (const Route route : {Route::dma_buf_khr, Route::dma_buf_arm}) {
    const auto deliver = [=](const Picture& picture) {
      const FileDescriptor buffer = make_dma_buf(heap, picture.bytes());
      const opencl::DmaBuf handle{.descriptor = buffer.get(), .route = route};
      return Delivery{engine, Picture::in(opencl::Sharing::of(engine->device()).share(handle))};
    };
    trials.push_back({"dma-buf", route, deliver});
  }
  return trials;
}

}  // namespace clnn::trials
