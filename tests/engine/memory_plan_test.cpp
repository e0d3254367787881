#include "engine/passes/memory_plan.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace clnn::test {
namespace {

constexpr size_t kUnitBytes = 256;

// Storage i is written by step i, and read by a step up to `longest_life` later.
struct Lifetimes {
  Lifetimes(int count, int longest_life, int most_units) {
    std::minstd_rand random(count);
    layout.steps.resize(count);
    for (int i = 0; i < count; ++i) {
      const size_t units = 1 + random() % most_units;
      layout.storages.push_back({DataType::u8, static_cast<int64_t>(units * kUnitBytes)});
      layout.steps[i].output.storage = i;
      last_steps.push_back(std::min(i + 1 + static_cast<int>(random() % longest_life), count - 1));
      layout.steps[last_steps[i]].inputs.emplace_back().storage = i;
    }
  }

  size_t bytes(int storage) const { return layout.storages[storage].sample_elements; }

  bool clash(int a, StorageAddress at_a, int b, StorageAddress at_b) const {
    return a <= last_steps[b] && b <= last_steps[a] && at_a.buffer == at_b.buffer &&
           at_a.offset_bytes < at_b.offset_bytes + bytes(b) &&
           at_b.offset_bytes < at_a.offset_bytes + bytes(a);
  }

  // Whether the storage, put there, would clash with one that is placed before it.
  bool is_taken(const MemoryPlan& plan, int storage, StorageAddress address) const {
    for (int other = 0; other < std::ssize(last_steps); ++other) {
      const bool earlier =
          bytes(other) != bytes(storage) ? bytes(other) > bytes(storage) : other < storage;
      if (earlier && clash(storage, address, other, plan.storages[other])) return true;
    }
    return false;
  }

  Layout layout;
  std::vector<int> last_steps;
};

TEST(MemoryPlan, PutsTheLargestFirstAndEachInTheLowestGap) {
  constexpr size_t kLimit = 20 * kUnitBytes;
  const Lifetimes lifetimes(301, 20, 6);
  const MemoryPlan plan = plan_memory(lifetimes.layout, 1, kLimit + kOverreadBytes);
  EXPECT_GT(plan.buffer_bytes.size(), 1U);
  for (int storage = 0; storage < std::ssize(plan.storages); ++storage) {
    StorageAddress lowest{0, 0};
    while (lifetimes.is_taken(plan, storage, lowest)) {
      lowest.offset_bytes += kUnitBytes;
      if (lowest.offset_bytes + lifetimes.bytes(storage) > kLimit) lowest = {lowest.buffer + 1, 0};
    }
    ASSERT_EQ(plan.storages[storage].buffer, lowest.buffer) << storage;
    ASSERT_EQ(plan.storages[storage].offset_bytes, lowest.offset_bytes) << storage;
  }
}

TEST(MemoryPlan, KeepsThousandsOfLiveValuesApart) {
  constexpr size_t kLimit = 4 << 20;
  const Lifetimes lifetimes(3000, 3000, 50);
  const MemoryPlan plan = plan_memory(lifetimes.layout, 1, kLimit);
  EXPECT_THAT(plan.buffer_bytes, testing::Each(testing::Le(kLimit)));
  for (int storage = 0; storage < std::ssize(plan.storages); ++storage)
    ASSERT_FALSE(lifetimes.is_taken(plan, storage, plan.storages[storage])) << storage;
}

TEST(MemoryPlan, SharesNothingWithoutReuse) {
  const MemoryPlan plan = plan_memory(Lifetimes(100, 1, 1).layout, 1, 1 << 20, false);
  EXPECT_THAT(plan.buffer_bytes, testing::ElementsAre(100 * kUnitBytes + kOverreadBytes));
}

}  // namespace
}  // namespace clnn::test
