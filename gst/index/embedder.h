#pragma once

#include "engine/models/loaded_model.h"
#include "gst/files/photo.h"

namespace clnn::gst {

// Larger pictures are shrunk to this on the host first.
constexpr int kLongestEmbeddedSide = 1280;

// The image tower of CLIP or SigLIP, on pictures in host memory. Its calls block, and throw Error.
class Embedder {
 public:
  Embedder(const std::shared_ptr<Engine>& engine, const std::filesystem::path& model);

  // How many pictures keep the device busy.
  size_t capacity() const { return model_.model().capacity(); }
  // Each is L2-normalised.
  std::vector<std::vector<float>> embed(std::span<const PhotoFrame> photos) const;

 private:
  LoadedModel model_;
};

// Throws Error unless it is such a tower.
void require_embedder(const ModelDescription& model, const std::filesystem::path& path);

}  // namespace clnn::gst
