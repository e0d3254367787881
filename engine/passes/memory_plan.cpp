#include "engine/passes/memory_plan.h"

#include <algorithm>
#include <limits>

#include "engine/base/error.h"

namespace clnn {
namespace {

constexpr int64_t kAlignmentBytes = 256;

struct Block {
  int storage = 0;
  size_t bytes = 0;
  size_t first_step = std::numeric_limits<size_t>::max();
  size_t last_step = 0;
  size_t offset = 0;

  bool lives_with(const Block& other) const {
    return first_step <= other.last_step && other.first_step <= last_step;
  }
};

std::vector<Block> find_lifetimes(const Layout& layout, int batch) {
  std::vector<Block> blocks;
  for (const Storage& storage : layout.storages) {
    const auto bytes =
        storage.sample_elements * batch * static_cast<int64_t>(size_of(storage.type));
    blocks.push_back(
        {static_cast<int>(blocks.size()), static_cast<size_t>(round_up(bytes, kAlignmentBytes))});
  }
  for (size_t step = 0; step < layout.steps.size(); ++step) {
    const auto use = [&](const TensorView& view) {
      if (view.constant) return;
      blocks[view.storage].first_step = std::min(blocks[view.storage].first_step, step);
      blocks[view.storage].last_step = step;
    };
    std::for_each(layout.steps[step].inputs.begin(), layout.steps[step].inputs.end(), use);
    use(layout.steps[step].output);
  }
  return blocks;
}

// `placed` is in the order of the offsets.
size_t lowest_gap(const std::vector<Block>& placed, const Block& block, bool reuse) {
  size_t offset = 0;
  for (const Block& other : placed) {
    if (reuse && !other.lives_with(block)) continue;
    if (offset + block.bytes <= other.offset) break;
    offset = std::max(offset, other.offset + other.bytes);
  }
  return offset;
}

size_t usable_bytes(size_t max_buffer_bytes) {
  return std::min<size_t>(max_buffer_bytes, kMaxElements) - kOverreadBytes;
}

}  // namespace

int64_t largest_batch(const Layout& layout, size_t max_buffer_bytes) {
  size_t largest = 1;
  for (const Block& block : find_lifetimes(layout, 1)) largest = std::max(largest, block.bytes);
  return static_cast<int64_t>(usable_bytes(max_buffer_bytes) / largest);
}

MemoryPlan plan_memory(const Layout& layout, int batch, size_t max_buffer_bytes, bool reuse) {
  const size_t limit = usable_bytes(max_buffer_bytes);
  std::vector<Block> blocks = find_lifetimes(layout, batch);
  std::stable_sort(blocks.begin(), blocks.end(),
                   [](const Block& a, const Block& b) { return a.bytes > b.bytes; });

  MemoryPlan plan{{}, std::vector<StorageAddress>(blocks.size())};
  std::vector<std::vector<Block>> buffers;
  for (Block& block : blocks) {
    const bool is_port = layout.storages[block.storage].is_port;
    if (!is_port && block.first_step > block.last_step) continue;
    require(block.bytes <= limit,
            "at batch {}, one tensor takes {} MiB, and the device's limit is {} MiB; use a smaller "
            "batch or input size",
            batch, block.bytes >> 20, limit >> 20);
    size_t buffer = 0;
    for (; buffer < buffers.size(); ++buffer) {
      if (is_port || layout.storages[buffers[buffer][0].storage].is_port) continue;
      block.offset = lowest_gap(buffers[buffer], block, reuse);
      if (block.offset + block.bytes <= limit) break;
    }
    if (buffer == buffers.size()) {
      block.offset = 0;
      buffers.emplace_back();
      plan.buffer_bytes.push_back(0);
    }
    std::vector<Block>& placed = buffers[buffer];
    placed.insert(
        std::partition_point(placed.begin(), placed.end(),
                             [&](const Block& other) { return other.offset <= block.offset; }),
        block);
    plan.buffer_bytes[buffer] =
        std::max(plan.buffer_bytes[buffer], block.offset + block.bytes + kOverreadBytes);
    plan.storages[block.storage] = {static_cast<int>(buffer), block.offset};
  }
  return plan;
}

}  // namespace clnn
