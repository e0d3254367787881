#include "engine/models/prompts/byte_pairs.h"

#include <glib.h>

#include <array>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/base/owned.h"

namespace clnn {
namespace {

// The vocabulary spells each byte as a printable character: itself, or else the next from U+0100.
const std::array<std::string, 256>& byte_spellings() {
  static const auto spellings = [] {
    std::array<std::string, 256> all;
    gunichar spare = 0x100;
    for (gunichar byte = 0; byte < all.size(); ++byte) {
      const bool is_printable = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
      std::array<char, 6> text{};
      all[byte].assign(text.data(), g_unichar_to_utf8(is_printable ? byte : spare++, text.data()));
    }
    return all;
  }();
  return spellings;
}

}  // namespace

BytePairs::BytePairs(const nlohmann::json& vocabulary, const nlohmann::json& merges) {
  vocabulary.get_to(tokens_);
  for (const nlohmann::json& pair : merges) {
    ranks_.emplace(pair.is_string()
                       ? pair.get<std::string>()
                       : pair.at(0).get<std::string>() + " " + pair.at(1).get<std::string>(),
                   ranks_.size());
  }
}

int64_t BytePairs::token(const std::string& piece) const {
  const auto found = tokens_.find(piece);
  require(found != tokens_.end(), "the vocabulary lacks \"{}\", and so is not CLIP's", piece);
  return found->second;
}

std::vector<std::string> BytePairs::pieces_of(std::string_view word) const {
  std::vector<std::string> pieces;
  for (const char byte : word) pieces.push_back(byte_spellings()[static_cast<uint8_t>(byte)]);
  pieces.back() += "</w>";
  while (true) {
    std::pair<size_t, size_t> best{SIZE_MAX, 0};  // A rank, and the place of its second piece.
    for (size_t i = 1; i < pieces.size(); ++i) {
      const auto found = ranks_.find(pieces[i - 1] + " " + pieces[i]);
      if (found != ranks_.end()) best = std::min(best, {found->second, i});
    }
    if (best.second == 0) return pieces;
    pieces[best.second - 1] += pieces[best.second];
    pieces.erase(pieces.begin() + static_cast<ptrdiff_t>(best.second));
  }
}

void BytePairs::encode(const std::string& text, std::vector<int64_t>& tokens) const {
  // English endings, runs of letters, single digits, and runs of anything else but spaces.
  static GRegex* const words = g_regex_new(R"('(s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+)",
                                           GRegexCompileFlags{}, GRegexMatchFlags{}, nullptr);
  GMatchInfo* match = nullptr;
  g_regex_match(words, text.c_str(), GRegexMatchFlags{}, &match);
  const Owned<GMatchInfo, g_match_info_free> owned(match);
  for (; g_match_info_matches(match); g_match_info_next(match, nullptr)) {
    for (const std::string& piece : pieces_of(OwnedString(g_match_info_fetch(match, 0)).get()))
      tokens.push_back(token(piece));
  }
}

}  // namespace clnn
