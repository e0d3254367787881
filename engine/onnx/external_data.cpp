#include "engine/onnx/external_data.h"

#include <algorithm>
#include <charconv>
#include <fstream>

#include "engine/base/error.h"
#include "engine/onnx/foreign_files.h"

namespace clnn {
namespace {

namespace fs = std::filesystem;
using Keys = std::map<std::string, std::string>;

size_t byte_count(const Keys& keys, const std::string& key, size_t otherwise) {
  if (!keys.contains(key)) return otherwise;
  const std::string& text = keys.at(key);
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  require(error == std::errc() && end == text.data() + text.size(),
          "the {} of its weights is \"{}\", which is no number", key, text);
  return count;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

// Download caches make the model and its weights links into one store, so the folder that the
// model's own link leads to counts too.
fs::path find_weights(const fs::path& model, const fs::path& location) {
  require(location.is_relative() && !location.empty() && *location.begin() != "..",
          "its weights are in \"{}\", outside the model's folder", location.string());
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model, error).parent_path(), error);
  const fs::path store = fs::canonical(model, error).parent_path();
  fs::path file = fs::canonical(folder / location, error);
  if (error) file = fs::canonical(store / location, error);
  require(!error, "its weights file \"{}\" cannot be read ({}); copy it next to the model",
          location.string(), error.message());
  require(lies_in(file, folder) || lies_in(file, store),
          "its weights file \"{}\" is a link to outside the model's folder; copy it there",
          location.string());
  return file;
}

}  // namespace

std::string read_external_data(const fs::path& model, const Keys& keys, size_t size_bytes) {
  const fs::path location =
      fs::path(keys.contains("location") ? keys.at("location") : "").lexically_normal();
  const size_t offset = byte_count(keys, "offset", 0);
  const size_t length = byte_count(keys, "length", size_bytes);
  // ONNX Runtime reads a length of 0 as none.
  require(length == size_bytes || length == 0, "its shape needs {} bytes, but its length is {}",
          size_bytes, length);
  const fs::path file = find_weights(model, location);
  return with_context(fmt::format("its weights file \"{}\"", location.string()), [&] {
    std::error_code error;
    const uintmax_t available = fs::file_size(file, error);
    require(!error, "it cannot be read ({})", error.message());
    if (size_bytes > 0) refuse_placeholder(file);
    require(offset <= available && size_bytes <= available - offset,
            "it is truncated at {} bytes; download it again", available);
    std::string bytes(size_bytes, '\0');
    std::ifstream stream(file, std::ios::binary);
    stream.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
    require(stream.good(), "it cannot be read");
    return bytes;
  });
}

}  // namespace clnn
