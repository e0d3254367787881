#include "tools/clnn/media/result_files.h"

#include <glib.h>

#include <algorithm>
#include <fstream>

#include "engine/base/error.h"
#include "gst/files/file_digest.h"
#include "gst/support/ref.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDigestKey = "input_digest";

fs::path with(fs::path name, const std::string& ending) { return name += ending; }

bool is_result_of(const fs::path& results, const fs::path& input, const std::string& digest) {
  std::string first_line;
  if (fs::is_regular_file(results)) std::getline(std::ifstream(results), first_line);
  Json line = Json::parse(first_line, nullptr, false);
  if (!line.is_object() || !line["tags"].is_object() || line["tags"][kDigestKey] != digest)
    return false;
  // A copy of the input in another place keeps its own result. One that has moved does not.
  std::error_code gone;
  const fs::path source = line["source"].is_string() ? line["source"].get<std::string>() : "";
  return !fs::exists(source, gone) || fs::equivalent(source, input, gone);
}

uint64_t count_lines(const fs::path& file) {
  std::ifstream stream(file);
  uint64_t count = 0;
  for (std::string line; std::getline(stream, line);) ++count;
  return count;
}

}  // namespace

void ResultFiles::finish(uint64_t frames, bool is_whole) {
  if (!is_whole && count_lines(results) > frames) {
    const fs::path name = with(fs::path(results).replace_extension(), ".partial");
    results = with(name, ".jsonl");
    if (annotated_draft) annotated = with(name, ".annotated" + annotated.extension().string());
  }
  results_draft->finish_as(results);
  if (annotated_draft) annotated_draft->finish_as(annotated);
}

OutputFolder::OutputFolder(fs::path folder, std::span<const gst::Input> inputs)
    : folder_(std::move(folder)) {
  std::error_code reported_later;
  for (const gst::Input& input : inputs)
    taken_.insert(fs::weakly_canonical(input.file, reported_later));
}

bool OutputFolder::is_free(const fs::path& name, const std::string& picture_extension,
                           const gst::Input& input, const std::string& digest) const {
  const fs::path results = with(name, ".jsonl");
  const fs::path annotated = with(name, ".annotated" + picture_extension);
  for (const fs::path& file :
       {results, annotated, Draft::path_for(results), Draft::path_for(annotated)}) {
    if (taken_.contains(fs::weakly_canonical(file))) return false;
  }
  return fs::exists(results) ? is_result_of(results, input.file, digest) : !fs::exists(annotated);
}

ResultFiles OutputFolder::claim(const gst::Input& input, const std::string& picture_extension) {
  const fs::path folder = input.subfolder.empty() ? folder_ : folder_ / input.subfolder;
  fs::create_directories(folder);
  const std::string digest = gst::digest_of(input.file);
  for (int number = 1;; ++number) {
    const fs::path name =
        with(folder / input.file.stem(), number > 1 ? fmt::format("-{}", number) : "");
    if (!is_free(name, picture_extension, input, digest) ||
        !is_free(with(name, ".partial"), picture_extension, input, digest)) {
      continue;
    }
    ResultFiles files{Json{{kDigestKey, digest}}.dump(), with(name, ".jsonl")};
    files.results_draft = Draft::claim(files.results);
    if (!files.results_draft) continue;
    if (!picture_extension.empty()) {
      files.annotated = with(name, ".annotated" + picture_extension);
      files.annotated_draft = Draft::claim(files.annotated);
      if (!files.annotated_draft) continue;
    }
    taken_.insert(fs::weakly_canonical(files.results));
    return files;
  }
}

}  // namespace clnn::tool
