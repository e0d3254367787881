#include "gst/files/inputs.h"

#include <gst/base/gsttypefindhelper.h>

#include <algorithm>
#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "gst/files/file_kind.h"
#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBytesToRecognise = size_t{128} << 10;

// With such a name, a file that cannot be recognised is a failure, and not just left out.
constexpr std::string_view kMediaExtensions[] = {
    ".avi", ".avif", ".bmp", ".gif", ".h264", ".h265", ".heic", ".jpeg", ".jpg",  ".mjpeg", ".mkv",
    ".mov", ".mp4",  ".mxf", ".ogv", ".png",  ".tif",  ".tiff", ".webm", ".webp", ".y4m"};

bool is_media(const fs::path& file) try {
  if (std::ranges::count(kMediaExtensions, lowercase_extension(file)) > 0) return true;
  const std::string start = read_start(file, kBytesToRecognise);
  if (start.empty()) return false;
  if (!photo_format_of(start).empty()) return true;
  const auto caps = adopt(gst_type_find_helper_for_data(
      nullptr, reinterpret_cast<const guint8*>(start.data()), start.size(), nullptr));
  const std::string_view type =
      caps ? gst_structure_get_name(gst_caps_get_structure(caps.get(), 0)) : "";
  return type.starts_with("video/") || type == "application/x-3gp";
} catch (const Error&) {
  return true;  // Its turn will say why it cannot be read.
}

class FolderWalk {
 public:
  FolderWalk(Inputs& found, const fs::path& output_folder)
      : found_(found), output_folder_(fs::weakly_canonical(output_folder)) {}

  void visit(const fs::path& folder, const fs::path& subfolder) {
    const fs::path real = fs::canonical(folder);
    if (!visited_.insert(real).second || (real == output_folder_ && !subfolder.empty())) return;
    std::error_code refusal;
    const fs::directory_iterator entries(folder, refusal);
    require(!refusal, "cannot read the folder {}: {}", folder.string(), refusal.message());
    for (const fs::path& path : std::set<fs::path>(entries, fs::directory_iterator())) {
      const fs::file_status status = fs::status(path, refusal);
      const bool is_wanted =
          !path.filename().string().starts_with('.') && path.stem().extension() != ".annotated";
      if (is_wanted && fs::is_directory(status)) {
        visit(path, subfolder / path.filename());
      } else if (is_wanted && !fs::is_other(status) && is_media(path)) {
        found_.files.push_back({path, subfolder});
      } else {
        found_.left_out.push_back(path);
      }
    }
  }

 private:
  Inputs& found_;
  const fs::path output_folder_;
  std::set<fs::path> visited_;  // Links may make a loop.
};

}  // namespace

Inputs find_inputs(std::span<const fs::path> named, const fs::path& output_folder) {
  Inputs found;
  for (const fs::path& path : named) {
    const size_t before = found.files.size();
    if (std::error_code reported_later; fs::is_directory(path, reported_later)) {
      FolderWalk(found, output_folder).visit(path, {});
    } else {
      found.files.push_back({path});
    }
    require(found.files.size() > before, "the folder {} holds no video and no photo",
            path.string());
  }
  return found;
}

}  // namespace clnn::gst
