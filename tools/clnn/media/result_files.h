#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>

#include "gst/files/inputs.h"
#include "tools/clnn/media/draft.h"

namespace clnn::tool {

// The files that `clnn detect` makes of one input.
struct ResultFiles {
  std::string tags;  // JSON for each line, by which a later run knows the input again.
  std::filesystem::path results;
  std::filesystem::path annotated;  // Empty for none.
  std::unique_ptr<Draft> results_draft;
  std::unique_ptr<Draft> annotated_draft;

  // Gives the drafts their names. If the input was not read to its end and a longer result exists,
  // these are NAME.partial.jsonl and so on.
  void finish(uint64_t frames, bool is_whole);
};

// Chooses names that destroy no input, and no result of another input.
class OutputFolder {
 public:
  OutputFolder(std::filesystem::path folder, std::span<const gst::Input> inputs);

  // `picture_extension` is the annotated file's, or empty for none. Throws Error.
  ResultFiles claim(const gst::Input& input, const std::string& picture_extension);

 private:
  bool is_free(const std::filesystem::path& name, const std::string& picture_extension,
               const gst::Input& input, const std::string& digest) const;

  std::filesystem::path folder_;
  std::set<std::filesystem::path> taken_;
};

}  // namespace clnn::tool
