#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <unordered_map>
#include <vector>

namespace clnn {

// CLIP's byte-pair encoding.
class BytePairs {
 public:
  // `merges` lists pairs, or texts with a space between the two. Throws what the JSON library does.
  BytePairs(const nlohmann::json& vocabulary, const nlohmann::json& merges);

  // The text is in lower case. Both throw Error for a piece that the vocabulary lacks.
  void encode(const std::string& text, std::vector<int64_t>& tokens) const;
  int64_t token(const std::string& piece) const;

 private:
  std::vector<std::string> pieces_of(std::string_view word) const;

  std::unordered_map<std::string, int64_t> tokens_;
  std::unordered_map<std::string, size_t> ranks_;  // By the pair, with a space between.
};

}  // namespace clnn
