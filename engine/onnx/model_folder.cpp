#include "engine/onnx/model_folder.h"

#include <fmt/ranges.h>

#include <set>

#include "engine/base/error.h"

namespace clnn {

namespace fs = std::filesystem;

fs::path onnx_file_of(const fs::path& model) {
  std::error_code absent;
  if (!fs::is_directory(model, absent)) return model;
  std::set<std::string> files;
  for (const fs::path& folder : {model, model / "onnx"}) {
    for (const char* name : {"model.onnx", "vision_model.onnx"}) {
      if (fs::exists(folder / name, absent)) return folder / name;
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
      if (entry.path().extension() == ".onnx") files.insert(entry.path());
    }
  }
  require(!files.empty(), "{} is a folder with no .onnx file; {}", model.string(),
          fs::exists(model / "config.json", absent)
              ? "export one with: optimum-cli export onnx --model FOLDER OUTPUT"
              : "name the model's file");
  require(files.size() == 1, "{} is a folder with several models; name one of: {}", model.string(),
          fmt::join(files, ", "));
  return *files.begin();
}

}  // namespace clnn
