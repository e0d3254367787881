#pragma once

#include <cstddef>
#include <memory>

#include "gst/support/ref.h"

// GstMemory whose bytes a C++ object provides. Copies of it are in system memory.

namespace clnn::gst {

// Called from any thread. Mappings may nest, and an exception fails one.
class Backing {
 public:
  virtual ~Backing() = default;
  virtual size_t size_bytes() const = 0;
  virtual std::byte* map(GstMapFlags access) = 0;
  virtual void unmap() = 0;
};

// An allocator that lives for ever, and only marks memory as being of this type.
GstAllocator* make_backed_allocator(const char* memory_type);

Ref<GstMemory> make_backed_memory(GstAllocator* allocator, std::shared_ptr<Backing> backing);

// Of memory that make_backed_memory() made.
Backing& backing_of(GstMemory* memory);

}  // namespace clnn::gst
