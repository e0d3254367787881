#pragma once

#include <span>
#include <vector>

namespace clnn {

// Judges L2-normalised embeddings. What a high cosine is depends on the model and the scene (two
// strangers may score 0.76), so it learns that from the tracks.
class Appearance {
 public:
  // From -1, as unlike as two objects usually are, to 1, as alike as two views of one. It is 0
  // while too little is known, and if either is empty or they differ in length.
  float likeness(std::span<const float> a, std::span<const float> b) const;

  void learn_same(std::span<const float> a, std::span<const float> b) { same_.add(a, b); }
  void learn_different(std::span<const float> a, std::span<const float> b) { different_.add(a, b); }

 private:
  struct MeanCosine {
    void add(std::span<const float> a, std::span<const float> b);
    float value = 0;
    int samples = 0;
  };

  MeanCosine same_;
  MeanCosine different_;
};

// Moves a track's embedding a step towards a new one, which may be empty.
void blend_embedding(std::vector<float>& remembered, std::span<const float> seen);

}  // namespace clnn
