#pragma once

#include <cstddef>
#include <vector>

#include "engine/passes/layout.h"

namespace clnn {

// A vector load may run this far past a tensor's last element. Every buffer has that much more.
constexpr size_t kOverreadBytes = 64;

struct StorageAddress {
  int buffer = -1;  // -1 for a storage that no step uses.
  size_t offset_bytes = 0;
};

struct MemoryPlan {
  std::vector<size_t> buffer_bytes;
  std::vector<StorageAddress> storages;
};

// The most samples at which every storage fits one buffer.
int64_t largest_batch(const Layout& layout, size_t max_buffer_bytes);

// Storages whose lifetimes do not overlap share bytes, if `reuse` is set. Throws Error if one
// storage alone is larger than `max_buffer_bytes`.
MemoryPlan plan_memory(const Layout& layout, int batch, size_t max_buffer_bytes, bool reuse = true);

}  // namespace clnn
