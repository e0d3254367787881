#include "gst/memory/pinned_allocator.h"

#include <cstring>
#include <mutex>
#include <vector>

#include "gst/support/element.h"
#include "gst/support/subtype.h"

namespace clnn::gst {
namespace {

constexpr size_t kMaxSpareBlocks = 32;

class Blocks {
 public:
  explicit Blocks(std::shared_ptr<Device> device) : device_(std::move(device)) {}

  std::unique_ptr<PinnedMemory> take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    std::erase_if(spare_, [&](const auto& block) { return block->bytes().size() != bytes; });
    if (spare_.empty()) return device_->allocate_pinned(bytes);
    std::unique_ptr<PinnedMemory> block = std::move(spare_.back());
    spare_.pop_back();
    return block;
  }

  void give_back(std::unique_ptr<PinnedMemory> block) {
    const std::lock_guard lock(mutex_);
    if (spare_.size() < kMaxSpareBlocks) spare_.push_back(std::move(block));
  }

 private:
  std::shared_ptr<Device> device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<PinnedMemory>> spare_;
};

struct Loan {
  ~Loan() { blocks->give_back(std::move(block)); }

  std::shared_ptr<Blocks> blocks;
  std::unique_ptr<PinnedMemory> block;
};

GstMemory* allocate(GstAllocator* allocator, gsize size, GstAllocationParams* parameters) {
  const auto& blocks = state_of<std::shared_ptr<Blocks>>(allocator);
  const size_t whole = parameters->prefix + size + parameters->padding;
  std::unique_ptr<PinnedMemory> block;
  try {
    block = blocks->take(whole + parameters->align);
  } catch (const std::exception& error) {
    GST_WARNING_OBJECT(allocator, "Using ordinary memory, as pinning failed: %s", error.what());
    return gst_allocator_alloc(nullptr, size, parameters);
  }
  std::byte* start = block->bytes().data();
  start += -reinterpret_cast<uintptr_t>(start) & parameters->align;  // `align` is a mask.
  std::memset(start, 0, parameters->prefix);
  std::memset(start + parameters->prefix + size, 0, parameters->padding);
  return gst_memory_new_wrapped(parameters->flags, start, whole, parameters->prefix, size,
                                new Loan{blocks, std::move(block)},
                                [](gpointer loan) { delete static_cast<Loan*>(loan); });
}

}  // namespace

Ref<GstAllocator> make_pinned_allocator(std::shared_ptr<Device> device) {
  static const GType type = register_subtype(
      GST_TYPE_ALLOCATOR, "GstClnnPinnedAllocator",
      [](gpointer methods, gpointer) { GST_ALLOCATOR_CLASS(methods)->alloc = allocate; });
  auto allocator = adopt(GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr))));
  allocator->mem_type = GST_ALLOCATOR_SYSMEM;
  set_state_of(allocator.get(), new std::shared_ptr(std::make_shared<Blocks>(std::move(device))));
  return allocator;
}

}  // namespace clnn::gst
