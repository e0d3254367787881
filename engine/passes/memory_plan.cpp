#include "engine/passes/memory_plan.h"

#include <algorithm>
#include <limits>

#include "engine/base/error.h"

namespace clnn {
namespace {

constexpr int64_t kAlignmentBytes = 256;
// A block that lives with more separate ranges than this goes behind them all, with no search for
// a gap. That bounds the work for each block.
constexpr size_t kMaxSearchedRanges = 512;
// The shared buffers lie in one address space, so far apart.
constexpr uint64_t kBufferSpacing = uint64_t{kMaxElements} + 1;

struct Block {
  int storage = 0;
  size_t bytes = 0;
  size_t first_step = std::numeric_limits<size_t>::max();
  size_t last_step = 0;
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

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;
};

// In order, with a gap between each two.
using Ranges = std::vector<Range>;

void unite(Ranges& ranges, Range added) {
  const auto first = std::ranges::lower_bound(ranges, added.begin, {}, &Range::end);
  const auto last = std::ranges::upper_bound(ranges, added.end, {}, &Range::begin);
  if (first == last) {
    ranges.insert(first, added);
  } else {
    *first = {std::min(added.begin, first->begin), std::max(added.end, last[-1].end)};
    ranges.erase(first + 1, last);
  }
}

// Which addresses are taken at which steps, as a segment tree over the steps. Two lifetimes overlap
// if one holds the other's first step, so a node knows the blocks that live through all its steps,
// and those that start at one of them.
class Occupancy {
 public:
  explicit Occupancy(size_t steps) : steps_(steps), nodes_(2 * steps) {}

  void take(const Block& block, Range range) {
    for_each_node_within(block, [&](Node& node) { unite(node.lasting, range); });
    for_each_node_holding(block.first_step, [&](Node& node) { unite(node.starting, range); });
  }

  // What the block must keep clear of, by their beginnings. They may overlap.
  std::vector<Range> taken_during(const Block& block) {
    std::vector<const Ranges*> sets;
    for_each_node_within(block, [&](const Node& node) { sets.push_back(&node.starting); });
    for_each_node_holding(block.first_step,
                          [&](const Node& node) { sets.push_back(&node.lasting); });
    size_t count = 0;
    Range all;
    for (const Ranges* set : sets) {
      count += set->size();
      if (!set->empty()) all.end = std::max(all.end, set->back().end);
    }
    if (count > kMaxSearchedRanges) return {all};
    std::vector<Range> taken;
    for (const Ranges* set : sets) taken.insert(taken.end(), set->begin(), set->end());
    std::ranges::sort(taken, {}, &Range::begin);
    return taken;
  }

 private:
  struct Node {
    Ranges lasting;
    Ranges starting;
  };

  // The fewest nodes that make up the lifetime.
  template <typename Visit>
  void for_each_node_within(const Block& block, Visit visit) {
    size_t low = steps_ + block.first_step;
    for (size_t high = steps_ + block.last_step + 1; low < high; low /= 2, high /= 2) {
      if (low % 2 == 1) visit(nodes_[low++]);
      if (high % 2 == 1) visit(nodes_[--high]);
    }
  }

  template <typename Visit>
  void for_each_node_holding(size_t step, Visit visit) {
    for (size_t node = steps_ + step; node > 0; node /= 2) visit(nodes_[node]);
  }

  size_t steps_;
  std::vector<Node> nodes_;  // The children of n are 2n and 2n + 1; the last half are the steps.
};

// The first address with so many free bytes, all within the first `limit` of one buffer.
uint64_t lowest_gap(const std::vector<Range>& taken, size_t bytes, size_t limit) {
  uint64_t address = 0;
  for (const Range& range : taken) {
    if (address + bytes <= range.begin) break;
    address = std::max(address, range.end);
    if (address % kBufferSpacing + bytes > limit)
      address += kBufferSpacing - address % kBufferSpacing;
  }
  return address;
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
  const auto add_buffer = [&] {
    plan.buffer_bytes.push_back(0);
    return static_cast<int>(plan.buffer_bytes.size()) - 1;
  };
  std::vector<int> shared_buffers;
  Occupancy occupancy(layout.steps.size());
  for (Block& block : blocks) {
    const bool is_port = layout.storages[block.storage].is_port;
    if (!is_port && block.first_step > block.last_step) continue;
    require(block.bytes <= limit,
            "at batch {}, one tensor takes {} MiB, and the device's limit is {} MiB; use a smaller "
            "batch or input size",
            batch, block.bytes >> 20, limit >> 20);
    StorageAddress& place = plan.storages[block.storage];
    if (is_port) {
      place = {add_buffer(), 0};
    } else {
      if (!reuse) block.first_step = block.last_step = 0;
      const uint64_t address = lowest_gap(occupancy.taken_during(block), block.bytes, limit);
      occupancy.take(block, {address, address + block.bytes});
      if (address / kBufferSpacing == shared_buffers.size()) shared_buffers.push_back(add_buffer());
      place = {shared_buffers[address / kBufferSpacing],
               static_cast<size_t>(address % kBufferSpacing)};
    }
    size_t& buffer_bytes = plan.buffer_bytes[place.buffer];
    buffer_bytes = std::max(buffer_bytes, place.offset_bytes + block.bytes + kOverreadBytes);
  }
  return plan;
}

}  // namespace clnn
