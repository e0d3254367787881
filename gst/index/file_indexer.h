#pragma once

#include <functional>

#include "gst/index/embedder.h"
#include "gst/store/moment_store.h"

namespace clnn::gst {

struct IndexOptions {
  std::filesystem::path folder;
  PromptedModel files;  // Empty for the model that the index was made with.
  std::string device = "auto";
};

// The options' files, or else those of the index. Throws Error if there are none.
PromptedModel model_for(const IndexOptions& options, const Database& database);

// Adds videos and photos to an index. The elements must be registered. Its calls block.
class FileIndexer {
 public:
  enum class Outcome { indexed, resumed, unchanged, interrupted };

  // With a detector, the best crop of each track is indexed too. Throws Error.
  FileIndexer(IndexOptions options, std::filesystem::path detector, double interval_seconds);
  ~FileIndexer();

  // `goes_on` is asked several times a second, with the part of the file that is done. Throws Error
  // for a file that cannot be read to its end, whose moments so far are kept.
  Outcome add(const std::filesystem::path& file,
              const std::function<bool(std::optional<double>)>& goes_on);
  // After a failure: whether the model, the device or the store was at fault, and not the file.
  bool cannot_go_on() const { return cannot_go_on_; }

 private:
  Ref<GstElement> make_pipeline(const std::filesystem::path& file,
                                const IndexedSource& source) const;
  bool play(GstElement* pipeline, const std::function<bool(std::optional<double>)>& goes_on);

  IndexOptions options_;
  std::filesystem::path detector_;
  double interval_seconds_;
  Database database_;
  bool cannot_go_on_ = false;
  // These keep the models loaded between files.
  std::optional<Embedder> embedder_;
  Ref<GstElement> last_;
};

constexpr const char* name_of(FileIndexer::Outcome outcome) {
  return std::array{"indexed", "resumed", "unchanged", "interrupted"}.at(
      static_cast<size_t>(outcome));
}

}  // namespace clnn::gst
