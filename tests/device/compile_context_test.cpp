#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "clnn/engine.hpp"
#include "engine/base/error.h"
#include "engine/device/disk_cache.h"

namespace clnn {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSource = "kernel void answer(global int* out) { *out = VALUE; }";

// Points XDG_CACHE_HOME at an empty folder. The driver is up by then, and keeps its own cache.
class CompileContextTest : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* value = std::getenv("XDG_CACHE_HOME")) earlier_home = value;
    std::string name = fs::temp_directory_path() / "clnn-cache-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    home = name;
    setenv("XDG_CACHE_HOME", home.c_str(), 1);
    if (device.info().pocl_version == 6) {
      GTEST_SKIP() << "the disk cache is not used with PoCL 6";
    }
  }

  void TearDown() override {
    fs::remove_all(home);
    if (earlier_home) {
      setenv("XDG_CACHE_HOME", earlier_home->c_str(), 1);
    } else {
      unsetenv("XDG_CACHE_HOME");
    }
  }

  // One start of an application: builds, runs, checks the answer and saves.
  CompileCounts start(int value) {
    CompileContext context(device);
    const auto kernel =
        context.build(kSource, fmt::format("-DVALUE={}", value))->make_kernel("answer");
    const auto out = device.allocate(sizeof(int32_t));
    kernel->set_argument(0, out);
    const auto queue = device.make_queue(false);
    queue->launch(*kernel, {}, "answer");
    int32_t result = 0;
    queue->read(*out, {.bytes = sizeof result}, reinterpret_cast<std::byte*>(&result));
    queue->finish();
    EXPECT_EQ(result, value);
    context.save();
    return context.counts();
  }

  fs::path only_entry() const { return *fs::directory_iterator(home / "clnn" / "kernels"); }

  std::shared_ptr<Engine> engine = Engine::open();
  Device& device = engine->device();
  fs::path home;
  std::optional<std::string> earlier_home;
};

TEST_F(CompileContextTest, ThreadsThatAskForOneSourceShareOneBuild) {
  CompileContext context(device);
  std::vector<std::shared_ptr<Binary>> binaries(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(binaries.size());
    for (auto& binary : binaries) {
      threads.emplace_back([&] { binary = context.build(kSource, "-DVALUE=1"); });
    }
  }
  EXPECT_EQ(context.counts().compiled, 1);
  for (const auto& binary : binaries) EXPECT_EQ(binary, binaries[0]);
}

TEST_F(CompileContextTest, LaterStartsLoadFromDiskUnlessTheOptionsDiffer) {
  EXPECT_EQ(start(1).compiled, 1);
  const CompileCounts again = start(1);
  EXPECT_EQ(again.compiled, 0);
  EXPECT_EQ(again.loaded, 1);
  EXPECT_EQ(start(2).compiled, 1);
}

TEST_F(CompileContextTest, DamagedEntryIsRebuiltAndReplaced) {
  start(1);
  fs::resize_file(only_entry(), fs::file_size(only_entry()) / 2);
  EXPECT_EQ(start(1).compiled, 1);
  EXPECT_EQ(start(1).loaded, 1);
}

TEST_F(CompileContextTest, EntryThatTheDriverRefusesIsRebuilt) {
  start(1);
  DiskCache(only_entry().parent_path()).write(only_entry().filename(), std::string(4096, 'x'));
  EXPECT_EQ(start(1).compiled, 1);
}

TEST_F(CompileContextTest, WorksWhenTheCacheCannotBeWritten) {
  std::ofstream(home / "clnn") << "a file where the folder should be";
  EXPECT_EQ(start(1).compiled, 1);
  EXPECT_EQ(start(1).compiled, 1);
}

TEST_F(CompileContextTest, FailedBuildIsReportedEveryTime) {
  CompileContext context(device);
  EXPECT_THROW(context.build(kSource, ""), Error);
  EXPECT_THROW(context.build(kSource, ""), Error);
}

TEST_F(CompileContextTest, ReadersNeverSeeAHalfWrittenEntry) {
  const DiskCache cache(home);
  const std::string first(100'000, 'a');
  const std::string second(50'000, 'b');
  cache.write("key", first);
  const auto rewrite = [&](const std::string& bytes) {
    for (int i = 0; i < 50; ++i) cache.write("key", bytes);
  };
  const std::jthread one(rewrite, first);
  const std::jthread other(rewrite, second);
  for (int i = 0; i < 100; ++i) {
    const std::optional<std::string> bytes = cache.read("key");
    ASSERT_TRUE(bytes == first || bytes == second);
  }
}

}  // namespace
}  // namespace clnn
