#include "engine/device/compile_context.h"

#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "engine/base/error.h"
#include "engine/device/disk_cache.h"

namespace clnn {
namespace {

std::string key_of(const DeviceInfo& device, const std::string& source,
                   const std::string& options) {
  return content_hash(fmt::format("{}\n{}\n{}\n{}\n{}:{}\n{}", device.platform, device.name,
                                  device.driver_version, device.api_version, options.size(),
                                  options, source));
}

std::filesystem::path binaries_directory() {
  const std::filesystem::path base = cache_directory();
  return base.empty() ? base : base / "kernels";
}

// Null if the cache has none, or the driver refuses it.
std::shared_ptr<Binary> load_cached(Device& device, const DiskCache& disk, const std::string& key,
                                    const std::string& options) try {
  const std::optional<std::string> serialized = disk.read(key);
  return serialized ? device.load(*serialized, options) : nullptr;
} catch (const Error&) {
  return nullptr;
}

}  // namespace

struct CompileContext::State {
  struct Entry {
    std::mutex building;
    std::shared_ptr<Binary> binary;
  };

  Entry& entry(const std::string& key) {
    const std::lock_guard lock(mutex);
    return entries[key];
  }

  const DiskCache disk{binaries_directory()};
  std::mutex mutex;
  std::map<std::string, Entry> entries;
  std::vector<std::pair<std::string, std::shared_ptr<Binary>>> unsaved;
  CompileCounts counts;
};

CompileContext::CompileContext(Device& device)
    : device_(device), state_(std::make_unique<State>()) {}

CompileContext::~CompileContext() = default;

std::shared_ptr<Binary> CompileContext::build(const std::string& source,
                                              const std::string& options) {
  const std::string key = key_of(device_.info(), source, options);
  State::Entry& entry = state_->entry(key);
  const std::lock_guard building(entry.building);
  if (entry.binary) return entry.binary;

  const std::shared_ptr<Binary> cached = load_cached(device_, state_->disk, key, options);
  entry.binary = cached ? cached : device_.compile(source, options);

  const std::lock_guard lock(state_->mutex);
  if (cached) {
    ++state_->counts.loaded;
  } else {
    ++state_->counts.compiled;
    state_->unsaved.emplace_back(key, entry.binary);
  }
  return entry.binary;
}

void CompileContext::save() {
  decltype(state_->unsaved) unsaved;
  {
    const std::lock_guard lock(state_->mutex);
    unsaved.swap(state_->unsaved);
  }
  // Serialising can cost as much as compiling, so do not do it in vain.
  if (unsaved.empty() || !state_->disk.prepare()) return;
  for (const auto& [key, binary] : unsaved) {
    try {
      state_->disk.write(key, binary->serialize());
    } catch (const Error&) {
      continue;  // A driver that gives no binary compiles this source at every start.
    }
  }
}

CompileCounts CompileContext::counts() const {
  const std::lock_guard lock(state_->mutex);
  return state_->counts;
}

size_t compile_threads(const DeviceInfo& device) {
  // CPU drivers compile under one lock, so more threads would only take more memory.
  return device.is_cpu() ? 1 : std::min(std::thread::hardware_concurrency(), 16U);
}

}  // namespace clnn
