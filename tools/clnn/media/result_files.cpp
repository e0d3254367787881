#include "tools/clnn/media/result_files.h"

#include <glib.h>

#include <algorithm>
#include <fstream>

#include "engine/base/error.h"
#include "gst/support/ref.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kDigestBlockBytes = uintmax_t{256} << 10;
constexpr uintmax_t kDigestBlocks = 128;
constexpr size_t kDigestDigits = 16;
constexpr const char* kDigestKey = "input_digest";

fs::path with(fs::path name, const std::string& ending) { return name += ending; }

// Of the size and the content, which in a large file is sampled evenly. A pipe's is its own.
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

OutputFolder::OutputFolder(fs::path folder, std::span<const Input> inputs)
    : folder_(std::move(folder)) {
  std::error_code reported_later;
  for (const Input& input : inputs) taken_.insert(fs::weakly_canonical(input.file, reported_later));
}

bool OutputFolder::is_free(const fs::path& name, const std::string& picture_extension,
                           const Input& input, const std::string& digest) const {
  const fs::path results = with(name, ".jsonl");
  const fs::path annotated = with(name, ".annotated" + picture_extension);
  for (const fs::path& file :
       {results, annotated, Draft::path_for(results), Draft::path_for(annotated)}) {
    if (taken_.contains(fs::weakly_canonical(file))) return false;
  }
  return fs::exists(results) ? is_result_of(results, input.file, digest) : !fs::exists(annotated);
}

ResultFiles OutputFolder::claim(const Input& input, const std::string& picture_extension) {
  const fs::path folder = input.subfolder.empty() ? folder_ : folder_ / input.subfolder;
  fs::create_directories(folder);
  const std::string digest = digest_of(input.file);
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
