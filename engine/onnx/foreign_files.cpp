#include "engine/onnx/foreign_files.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"

namespace clnn {
namespace {

using namespace std::string_view_literals;

constexpr size_t kTellingBytes = 256;
constexpr size_t kQuotedBytes = 80;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view verdict;
};

constexpr std::string_view kCheckpoint =
    "a zip archive or a pickle, such as a PyTorch checkpoint; export it to ONNX first";
constexpr std::string_view kArchive = "a compressed file or an archive; unpack it first";

constexpr Signature kSignatures[] = {
    {6, "\0\0{\""sv,
     "a safetensors file, which holds weights but no graph; export the model to ONNX"},
    {0, "PK\x03\x04", kCheckpoint},
    {0, "\x80\x02", kCheckpoint},
    {0, "\x80\x03", kCheckpoint},
    {0, "\x80\x04", kCheckpoint},
    {0, "\x80\x05", kCheckpoint},
    {0, "\x1F\x8B", kArchive},
    {0, "\xFD\x37zXZ", kArchive},
    {0, "\x28\xB5\x2F\xFD", kArchive},
    {0, "7z\xBC\xAF", kArchive},
    {257, "ustar\0"sv, kArchive},
    {257, "ustar  \0"sv, kArchive},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; convert it to ONNX first"},
    {0, "GGUF", "a GGUF file; export the model to ONNX"},
    {0, "ptrt", "a TensorRT engine; use the ONNX file that it was built from"},
    {0, "ftrt", "a TensorRT engine; use the ONNX file that it was built from"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX first"},
    {4, "ORTM", "in ONNX Runtime's own format; use the .onnx file that it was made from"},
};

// Empty if the file does not start with text.
std::string leading_text(const std::filesystem::path& path) {
  std::string text = read_start(path, kTellingBytes);
  require(!text.empty(), "the file is empty; download or export it again");
  const bool binary = std::ranges::any_of(text, [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n';
  });
  return binary ? "" : text.erase(0, text.find_first_not_of(" \t\r\n\xEF\xBB\xBF"));
}

}  // namespace

void refuse_placeholder(const std::filesystem::path& path) {
  const std::string text = leading_text(path);
  require(!text.starts_with("version https://git-lfs"),
          "it is a Git LFS pointer, not the model; run `git lfs pull` in its repository");
  require(!text.starts_with("<!") && !text.starts_with("<html"),
          "it is a web page (HTML), not ONNX; download the raw file");
}

void refuse_foreign_model(const std::filesystem::path& path) {
  refuse_placeholder(path);
  const std::string start = read_start(path, 2 * kTellingBytes);
  for (const auto& [offset, bytes, verdict] : kSignatures) {
    require(start.size() < offset || !std::string_view(start).substr(offset).starts_with(bytes),
            "it is {}", verdict);
  }
  const std::string text = leading_text(path);
  require(!text.starts_with('<'),
          "it is a web page or XML, such as an OpenVINO model, not ONNX; give the raw .onnx file");
  // What a server says of a wrong address or a missing login is worth quoting.
  require(text.empty(), "it is text, not an ONNX file, and starts with: {}",
          text.substr(0, std::min(text.find_first_of("\r\n"), kQuotedBytes)));
}

}  // namespace clnn
