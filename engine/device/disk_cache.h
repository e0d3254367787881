#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace clnn {

// $XDG_CACHE_HOME/clnn, else ~/.cache/clnn, else an empty path.
std::filesystem::path cache_directory();

// 128 bits of a fast hash, as hexadecimal digits.
std::string content_hash(std::string_view bytes);

// Bytes by key, one file each, shared by threads and processes. Nothing here fails: an entry that
// is damaged or could not be written is a miss.
class DiskCache {
 public:
  // With an empty path nothing is kept.
  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // A key is a file name.
  std::optional<std::string> read(const std::string& key) const;
  void write(const std::string& key, std::string_view bytes) const;
  // Creates the directory, and tells whether write() can succeed.
  bool prepare() const;

 private:
  std::filesystem::path directory_;
};

}  // namespace clnn
