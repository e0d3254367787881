#include "clnn/engine.hpp"

#include <iterator>
#include <map>
#include <mutex>
#include <sstream>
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

std::set<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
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

  std::shared_ptr<Entry> entry(const std::string& key) {
    const std::lock_guard lock(mutex);
    std::shared_ptr<Entry>& found = entries[key];
    if (!found) found = std::make_shared<Entry>();
    return found;
  }

  const DiskCache disk{binaries_directory()};
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Entry>> entries;
  std::map<BinaryName, std::shared_ptr<Binary>> named;
  std::vector<std::pair<std::string, std::shared_ptr<Binary>>> unsaved;
  CompileCounts counts;
};

std::string BinaryName::joined_options() const {
  std::string joined;
  for (const std::string& option : options) joined += joined.empty() ? option : " " + option;
  return joined;
}

CompileContext::CompileContext(Device& device)
    : device_(device), state_(std::make_unique<State>()) {}

CompileContext::~CompileContext() = default;

std::shared_ptr<Binary> CompileContext::build(const std::string& source,
                                              const std::string& options) {
  const std::string key = key_of(device_.info(), source, options);
  const std::shared_ptr<State::Entry> held = state_->entry(key);
  State::Entry& entry = *held;
  const std::lock_guard building(entry.building);
  if (entry.binary) return entry.binary;

  const std::shared_ptr<Binary> cached = load_cached(device_, state_->disk, key, options);
  entry.binary = cached ? cached : device_.compile(source, options);

  const std::lock_guard lock(state_->mutex);
  state_->named[{key, words_of(options)}] = entry.binary;
  if (cached) {
    ++state_->counts.loaded;
  } else {
    ++state_->counts.compiled;
    state_->unsaved.emplace_back(key, entry.binary);
  }
  return entry.binary;
}

std::shared_ptr<Binary> CompileContext::compile(const BinaryName& name, const std::string& source) {
  const std::string options = name.joined_options();
  std::shared_ptr<Binary> binary = build(source, options);
  const std::lock_guard lock(state_->mutex);
  state_->named.erase({key_of(device_.info(), source, options), words_of(options)});
  return state_->named[name] = binary;
}

std::shared_ptr<Binary> CompileContext::load(const BinaryName& name,
                                             const std::string& serialized) {
  std::shared_ptr<Binary> binary = device_.load(serialized, name.joined_options());
  add(name, binary);
  return binary;
}

void CompileContext::add(const BinaryName& name, std::shared_ptr<Binary> binary) {
  require(binary != nullptr, "the binary to add as \"{}\" is null", name.name);
  const std::lock_guard lock(state_->mutex);
  state_->named[name] = std::move(binary);
}

std::shared_ptr<Binary> CompileContext::find(const BinaryName& name) const {
  const std::lock_guard lock(state_->mutex);
  const auto found = state_->named.find(name);
  return found != state_->named.end() ? found->second : nullptr;
}

std::vector<BinaryName> CompileContext::list() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<BinaryName> names;
  for (const auto& entry : state_->named) names.push_back(entry.first);
  return names;
}

void CompileContext::clear() {
  const std::lock_guard lock(state_->mutex);
  state_->entries.clear();
  state_->named.clear();
  state_->unsaved.clear();
}

void CompileContext::save() {
  decltype(state_->unsaved) unsaved;
  {
    const std::lock_guard lock(state_->mutex);
    unsaved.swap(state_->unsaved);
  }
  // PoCL 6 aborts the process while it makes the binary of some kernels. It has its own cache.
  if (device_.info().pocl_version == 6) return;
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

}  // namespace clnn
