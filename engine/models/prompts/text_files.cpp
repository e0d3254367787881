#include "engine/models/prompts/text_files.h"

#include "engine/base/error.h"
#include "engine/onnx/model_folder.h"

namespace clnn {

namespace fs = std::filesystem;

fs::path text_tower_file(const PromptedModel& files) {
  std::error_code absent;
  for (const char* inner : {"text_model.onnx", "onnx/text_model.onnx"}) {
    if (!files.text_model.empty() && fs::exists(files.text_model / inner, absent))
      return files.text_model / inner;
  }
  if (!files.text_model.empty()) return onnx_file_of(files.text_model);
  constexpr std::string_view kImageTower = "vision_model";
  const fs::path file = onnx_file_of(files.model);
  const std::string name = file.filename();
  if (!name.starts_with(kImageTower)) return file;
  const fs::path sibling = file.parent_path() / ("text_model" + name.substr(kImageTower.size()));
  require(fs::exists(sibling, absent), "there is no {}; set text-model to the text tower's file",
          sibling.string());
  return sibling;
}

fs::path tokenizer_folder(const PromptedModel& files) {
  const fs::path beside = fs::absolute(text_tower_file(files)).parent_path();
  std::vector folders{beside};
  if (beside.filename() == "onnx") folders.push_back(beside.parent_path());
  for (const fs::path& folder : folders) {
    for (const char* name : {"spiece.model", "tokenizer.json", "merges.txt"}) {
      if (std::error_code absent; fs::exists(folder / name, absent)) return folder;
    }
  }
  fail(
      "{} has no tokenizer. Prompts need the text tower's tokenizer.json, or spiece.model, beside "
      "it; if that tower is another file, set text-model",
      beside.string());
}

}  // namespace clnn
