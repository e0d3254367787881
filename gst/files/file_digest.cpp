#include "gst/files/file_digest.h"

#include <fstream>

#include "engine/base/owned.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kDigestBlockBytes = uintmax_t{256} << 10;
constexpr uintmax_t kDigestBlocks = 128;
constexpr size_t kDigestDigits = 16;

}  // namespace

std::string digest_of(const fs::path& file) {
  if (!fs::is_regular_file(file)) return OwnedString(g_uuid_string_random()).get();
  const uintmax_t size = fs::file_size(file);
  const Owned<GChecksum, g_checksum_free> sum(g_checksum_new(G_CHECKSUM_SHA1));
  const auto add = [&](std::string_view bytes) {
    g_checksum_update(sum.get(), reinterpret_cast<const guchar*>(bytes.data()), std::ssize(bytes));
  };
  add(std::to_string(size));
  std::ifstream stream(file, std::ios::binary);
  std::string block(kDigestBlockBytes, '\0');
  for (uintmax_t at = 0; at < size; at += std::max(kDigestBlockBytes, size / kDigestBlocks)) {
    stream.seekg(static_cast<std::streamoff>(at)).read(block.data(), std::ssize(block));
    add(std::string_view(block).substr(0, stream.gcount()));
  }
  return {g_checksum_get_string(sum.get()), kDigestDigits};
}

}  // namespace clnn::gst
