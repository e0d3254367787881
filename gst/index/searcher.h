#pragma once

#include <nlohmann/json_fwd.hpp>

#include "gst/index/file_indexer.h"
#include "gst/store/vector_scan.h"

namespace clnn::gst {

constexpr size_t kMostMoments = 1000;

// Finds moments in an index. Each tower is built at its first use. Use it from one thread at a
// time; its calls block, and throw Error.
class Searcher {
 public:
  explicit Searcher(IndexOptions options);

  std::vector<IndexedMoment> by_words(const std::string& words, const Filter& filter, size_t count);
  std::vector<IndexedMoment> by_picture(const std::filesystem::path& photo, const Filter& filter,
                                        size_t count);

 private:
  std::vector<IndexedMoment> nearest(std::span<const float> query, const Filter& filter,
                                     size_t count) const;

  IndexOptions options_;
  Database database_;
  std::shared_ptr<TextEncoder> text_;
  std::optional<Embedder> image_;
};

// Without its picture.
nlohmann::ordered_json moment_json(const IndexedMoment& moment);

}  // namespace clnn::gst
