#include "engine/device/disk_cache.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

namespace clnn {
namespace {

namespace fs = std::filesystem;

// What PoCL needs to compile a model, with room to spare.
constexpr uintmax_t kLeastFreeBytes = uintmax_t{64} << 20;

bool can_be_made(fs::path folder) {
  std::error_code error;
  while (folder.has_relative_path() && !fs::exists(folder, error)) folder = folder.parent_path();
  return fs::is_directory(folder, error) && access(folder.c_str(), W_OK) == 0 &&
         fs::space(folder, error).available >= kLeastFreeBytes;
}

// PoCL offers no device unless it can write its own cache, which it cannot in a read-only home or
// container, or on a full disk. This runs as the library loads, before the driver reads the
// environment.
[[gnu::constructor]] void give_pocl_a_writable_cache() {
  const fs::path ours = cache_directory();
  if (std::getenv("POCL_CACHE_DIR") != nullptr || ours.empty() ||
      can_be_made(ours.parent_path() / "pocl" / "kcache")) {
    return;
  }
  std::error_code error;
  const fs::path spare = fs::temp_directory_path(error) / fmt::format("clnn-pocl-{}", geteuid());
  if (error) return;
  mkdir(spare.c_str(), S_IRWXU);
  // PoCL runs what it finds there, so nobody else may have made or written it.
  struct stat found{};
  if (lstat(spare.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
      (found.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    setenv("POCL_CACHE_DIR", spare.c_str(), 0);
  }
}

}  // namespace

std::filesystem::path cache_directory() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value != nullptr ? value : "");
  };
  if (const auto base = variable("XDG_CACHE_HOME"); base.is_absolute()) return base / "clnn";
  if (const auto home = variable("HOME"); home.is_absolute()) return home / ".cache" / "clnn";
  return {};
}

std::string content_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// A file is a line with the hash of the bytes, then the bytes. Drivers crash on a damaged binary,
// so they must never see one.
std::optional<std::string> DiskCache::read(const std::string& key) const {
  if (directory_.empty()) return std::nullopt;
  std::ifstream file(directory_ / key, std::ios::binary);
  std::string checksum;
  if (!std::getline(file, checksum)) return std::nullopt;
  std::ostringstream rest;
  rest << file.rdbuf();
  std::string bytes = std::move(rest).str();
  if (bytes.empty() || content_hash(bytes) != checksum) return std::nullopt;
  return bytes;
}

void DiskCache::write(const std::string& key, std::string_view bytes) const {
  if (!prepare()) return;
  const auto partial = directory_ / fmt::format("{}.{:08x}.part", key, std::random_device()());
  std::ofstream file(partial, std::ios::binary);
  file << content_hash(bytes) << '\n' << bytes;
  file.close();
  std::error_code error;
  if (file) std::filesystem::rename(partial, directory_ / key, error);
  if (!file || error) std::filesystem::remove(partial, error);
}

bool DiskCache::prepare() const {
  std::error_code error;
  std::filesystem::create_directories(directory_, error);
  return !error && access(directory_.c_str(), W_OK) == 0;
}

}  // namespace clnn
