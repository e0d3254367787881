#include "gst/memory/backed_memory.h"

#include "gst/support/element.h"
#include "gst/support/subtype.h"

namespace clnn::gst {
namespace {

struct BackedMemory : GstMemory {
  std::shared_ptr<Backing> backing;
};

gpointer map_memory(GstMemory* memory, gsize /*size*/, GstMapFlags access) {
  try {
    return backing_of(memory).map(access);
  } catch (const std::exception& error) {
    GST_ERROR("Cannot map %s: %s", memory->allocator->mem_type, error.what());
    return nullptr;
  }
}

void unmap_memory(GstMemory* memory) {
  try {
    backing_of(memory).unmap();
  } catch (const std::exception& error) {
    GST_ERROR("Cannot unmap %s: %s", memory->allocator->mem_type, error.what());
  }
}

GstMemory* share_memory(GstMemory* memory, gssize offset, gssize size) {
  auto* part = new BackedMemory{{}, static_cast<BackedMemory*>(memory)->backing};
  gst_memory_init(part, GST_MEMORY_FLAG_READONLY, memory->allocator,
                  memory->parent ? memory->parent : memory, memory->maxsize, 0,
                  memory->offset + offset, size < 0 ? memory->size - offset : size);
  return part;
}

void init_class(gpointer allocator_class, gpointer /*data*/) {
  GST_ALLOCATOR_CLASS(allocator_class)->free = [](GstAllocator*, GstMemory* memory) {
    delete static_cast<BackedMemory*>(memory);
  };
}

}  // namespace

GstAllocator* make_backed_allocator(const char* memory_type) {
  static const GType type = register_subtype(GST_TYPE_ALLOCATOR, "GstClnnAllocator", init_class);
  auto* allocator = GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr)));
  allocator->mem_type = memory_type;
  allocator->mem_map = map_memory;
  allocator->mem_unmap = unmap_memory;
  allocator->mem_share = share_memory;
  GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
  GST_OBJECT_FLAG_SET(allocator, GST_OBJECT_FLAG_MAY_BE_LEAKED);
  return allocator;
}

Ref<GstMemory> make_backed_memory(GstAllocator* allocator, std::shared_ptr<Backing> backing) {
  const size_t bytes = backing->size_bytes();
  auto* memory = new BackedMemory{{}, std::move(backing)};
  gst_memory_init(memory, GstMemoryFlags{}, allocator, nullptr, bytes, 0, 0, bytes);
  return adopt<GstMemory>(memory);
}

Backing& backing_of(GstMemory* memory) { return *static_cast<BackedMemory*>(memory)->backing; }

}  // namespace clnn::gst
