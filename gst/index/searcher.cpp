#include "gst/index/searcher.h"

#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/vision/embeddings.h"
#include "gst/meta/frame_json.h"
#include "gst/record/host_pixels.h"

namespace clnn::gst {

Searcher::Searcher(IndexOptions options)
    : options_(std::move(options)), database_(options_.folder, Database::Access::existing) {
  options_.files = model_for(options_, database_);
  require_index_model(database_, options_.files, false);
}

std::vector<IndexedMoment> Searcher::nearest(std::span<const float> query, const Filter& filter,
                                             size_t count) const {
  require(count >= 1 && count <= kMostMoments, "a search gives 1 to {} moments", kMostMoments);
  return nearest_moments(database_, l2_normalised(query), filter, count);
}

std::vector<IndexedMoment> Searcher::by_words(const std::string& words, const Filter& filter,
                                              size_t count) {
  if (!text_) text_ = TextEncoder::open(Engine::open(options_.device), options_.files);
  return nearest(text_->embed({words})->embeddings[0], filter, count);
}

std::vector<IndexedMoment> Searcher::by_picture(const std::filesystem::path& photo,
                                                const Filter& filter, size_t count) {
  const PhotoFrame whole = load_photo(photo);
  const PhotoFrame shrunk =
      host_photo(whole.pixels.get(), whole.info, whole.orientation,
                 {0, 0, whole.info.width, whole.info.height}, kLongestEmbeddedSide);
  if (!image_) image_.emplace(Engine::open(options_.device), options_.files.model);
  return nearest(image_->embed({&shrunk, 1})[0], filter, count);
}

nlohmann::ordered_json moment_json(const IndexedMoment& moment) {
  nlohmann::ordered_json fields{{"score", std::round(moment.score * 1e4) / 1e4},
                                {"source", valid_text(moment.source.c_str())}};
  if (moment.time) fields["time"] = utc_text(*moment.time);
  if (!moment.time) fields["time_sec"] = std::round(moment.seconds * 1000) / 1000;
  if (moment.label.empty()) return fields;
  fields["label"] = moment.label;
  if (moment.track_id) fields["track_id"] = *moment.track_id;
  fields["box"] = {
      {"x", moment.box.x}, {"y", moment.box.y}, {"w", moment.box.width}, {"h", moment.box.height}};
  return fields;
}

}  // namespace clnn::gst
