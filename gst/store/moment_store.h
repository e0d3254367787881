#pragma once

#include <optional>
#include <span>

#include "clnn/prompts.hpp"
#include "clnn/results.hpp"
#include "gst/store/database.h"

// The index: frames and objects with their embeddings.

namespace clnn::gst {

struct IndexedSource {
  int64_t id = 0;
  double seconds = -1;  // Of a file: the stream time up to which it is in the index.
  bool has_objects = false;
  bool complete = false;
};

struct IndexedMoment {
  int64_t id = 0;
  std::string source;           // A file's path, or a camera's name.
  std::string blurred;          // The labels that its picture hides, as a JSON array.
  std::optional<int64_t> time;  // From a camera, in microseconds since 1970.
  double seconds = 0;           // In stream time.
  std::string label;            // Empty for a whole frame.
  std::optional<int64_t> track_id;
  Rect box;
  float score = 0;
  std::string picture;  // A small JPEG.
};

// The model whose embeddings the index holds, if it holds any.
std::optional<PromptedModel> index_model(const Database& database);
// Throws Error if that is another model than this one. With `claims`, an empty index takes it.
void require_index_model(Database& database, const PromptedModel& files, bool claims);

// A camera has no `digest`. If a file's has changed, its moments are dropped.
IndexedSource open_source(Database& database, const std::string& name, const std::string& blurred,
                          const std::string& digest);
// Without its moments.
void restart_source(Database& database, IndexedSource& source);
void update_source(Database& database, const IndexedSource& source);

// The embedding is L2-normalised. Call it in a transaction.
void add_moment(Database& database, int64_t source, const IndexedMoment& moment,
                std::span<const float> embedding);
std::optional<IndexedMoment> read_moment(const Database& database, int64_t id);
// Those of cameras.
void delete_moments_before(Database& database, int64_t time);

}  // namespace clnn::gst
