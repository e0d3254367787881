#include "engine/base/files.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "engine/base/error.h"
#include "engine/base/file_descriptor.h"

namespace clnn {
namespace {

// 0 for a pipe.
uintmax_t known_size(const std::filesystem::path& path) {
  std::error_code unknown;
  const uintmax_t size = std::filesystem::file_size(path, unknown);
  return unknown ? 0 : size;
}

}  // namespace

std::string read_start(const std::filesystem::path& path, size_t count) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw Error(std::generic_category().message(errno));
  std::string bytes;
  bytes.reserve(std::min<uintmax_t>(known_size(path), count));
  std::array<char, 1 << 16> block;
  while (bytes.size() < count) {
    const ssize_t got =
        read(file.get(), block.data(), std::min(block.size(), count - bytes.size()));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) throw Error(std::generic_category().message(errno));
    if (got > 0) bytes.append(block.data(), got);
  }
  return bytes;
}

std::string read_file(const std::filesystem::path& path, size_t limit_mib) {
  const size_t limit = limit_mib << 20;
  if (known_size(path) <= limit) {
    std::string bytes = read_start(path, limit + 1);
    if (bytes.size() <= limit) return bytes;
  }
  fail("it is larger than {} MiB", limit_mib);
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  if (!std::ofstream(path, std::ios::binary).write(bytes.data(), std::ssize(bytes)).flush()) {
    throw Error(std::generic_category().message(errno));
  }
}

}  // namespace clnn
