#include <glib.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/owned.h"
#include "engine/base/text.h"
#include "engine/models/labels.h"
#include "engine/models/prompts/byte_pairs.h"
#include "engine/models/prompts/sentence_pieces.h"
#include "engine/models/prompts/text_files.h"

namespace clnn {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t kMaxFileMib = 64;
constexpr size_t kMostBytes = 2000;  // Of a prompt. No model's tokens reach so far.
constexpr int kMostTokens = 512;
constexpr int kClipLength = 77;
constexpr int kSiglipLength = 64;
constexpr int64_t kSiglipEnd = 1;
constexpr const char* kClipStart = "<|startoftext|>";
constexpr const char* kClipEnd = "<|endoftext|>";

Json read_json(const fs::path& file) {
  return fs::exists(file) ? Json::parse(read_file(file, kMaxFileMib)) : Json::object();
}

Json read_merges(const fs::path& file) {
  Json merges = Json::array();
  std::istringstream lines(read_file(file, kMaxFileMib));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("#version") && !trimmed(line).empty()) merges.push_back(trimmed(line));
  }
  return merges;
}

// Letter by letter, whatever the locale.
std::string lower_case(const std::string& text) {
  constexpr gunichar kDottedI = 0x130;
  std::string lower;
  for (const char* at = text.c_str(); *at != '\0'; at = g_utf8_next_char(at)) {
    std::array<char, 6> bytes{};
    const gunichar letter = g_utf8_get_char(at);
    lower.append(bytes.data(), g_unichar_to_utf8(g_unichar_tolower(letter), bytes.data()));
    if (letter == kDottedI) lower += "\u0307";
  }
  return lower;
}

}  // namespace

struct Tokenizer::State {
  explicit State(const fs::path& folder) {
    const Json config = read_json(folder / "tokenizer_config.json");
    const bool is_siglip = fs::exists(folder / "spiece.model");
    const std::string kind = config.value("tokenizer_class", is_siglip ? "Siglip" : "CLIP");
    require(kind.starts_with(is_siglip ? "Siglip" : "CLIP"),
            "it is a {}, and only CLIP's tokenizer.json and SigLIP's spiece.model are supported",
            kind);
    const double stated = config.value("model_max_length", 0.0);
    length = stated >= 2 && stated <= kMostTokens ? static_cast<int>(stated)
             : is_siglip                          ? kSiglipLength
                                                  : kClipLength;
    if (!is_siglip) {
      read_clip(folder, config.value("pad_token", Json(kClipEnd)));
      return;
    }
    pieces = load_sentence_pieces(read_file(folder / "spiece.model", kMaxFileMib));
    special = {{"</s>", kSiglipEnd}, {"<unk>", kSiglipEnd + 1}};
    end = padding = kSiglipEnd;
  }

  void read_clip(const fs::path& folder, const Json& pad) {
    if (const Json whole = read_json(folder / "tokenizer.json"); whole.contains("model")) {
      pairs.emplace(whole["model"].at("vocab"), whole["model"].at("merges"));
    } else {
      pairs.emplace(read_json(folder / "vocab.json"), read_merges(folder / "merges.txt"));
    }
    const std::string pad_text = pad.is_string() ? pad : pad.at("content");
    require(!pad_text.empty(), "its pad_token is empty");
    for (const std::string& text : {std::string(kClipStart), std::string(kClipEnd), pad_text})
      special[text] = pairs->token(text);
    end = special[kClipEnd];
    padding = special[pad_text];
  }

  // SigLIP was trained without punctuation. Only the text's first word gets the mark of a space, so
  // each part follows a lead whose own pieces are then dropped.
  void encode_siglip(std::string text, bool is_first, std::vector<int64_t>& tokens) const {
    const std::string lead = "<unk>";
    std::erase_if(text, [](char each) { return g_ascii_ispunct(each); });
    const std::vector<int> all = pieces(lead + (is_first ? " " : "") + std::string(trimmed(text)));
    tokens.insert(tokens.end(), all.begin() + std::min(std::ssize(pieces(lead)), std::ssize(all)),
                  all.end());
  }

  // A special token's own spelling stands for it. OWL-ViT's padding is the exclamation mark.
  void encode(const std::string& text, std::vector<int64_t>& tokens) const {
    for (size_t start = 0; start < text.size();) {
      size_t stop = text.size();
      const std::pair<const std::string, int64_t>* next = nullptr;
      for (const auto& each : special) {
        const size_t at = text.find(each.first, start);
        if (at < stop) std::tie(stop, next) = std::pair(at, &each);
      }
      const std::string part = text.substr(start, stop - start);
      pairs ? pairs->encode(part, tokens) : encode_siglip(part, start == 0, tokens);
      if (next == nullptr) return;
      tokens.push_back(next->second);
      start = stop + next->first.size();
    }
  }

  std::optional<BytePairs> pairs;
  SentencePieces pieces;
  std::map<std::string, int64_t> special;
  int length = 0;
  int64_t end = 0;
  int64_t padding = 0;
};

Tokenizer::Tokenizer(const PromptedModel& files) {
  const fs::path folder = tokenizer_folder(files);
  with_context("cannot use the tokenizer in " + folder.string(), [&] {
    try {
      state_ = std::make_unique<State>(folder);
    } catch (const Json::exception& error) {
      fail("{}", error.what());
    }
  });
}

Tokenizer::~Tokenizer() = default;

std::vector<int64_t> Tokenizer::tokens(const std::string& text) const {
  require(text.size() <= kMostBytes, "a prompt of {} bytes is too long; the model takes {} tokens",
          text.size(), length());
  require(g_utf8_validate_len(text.data(), text.size(), nullptr),
          "the prompt \"{}\" is not UTF-8 text", valid_text(text.c_str()));
  std::vector<int64_t> all;
  if (is_clip()) all.push_back(state_->special.at(kClipStart));
  const size_t marks = all.size();
  state_->encode(
      lower_case(is_clip() ? OwnedString(g_utf8_normalize(text.c_str(), -1, G_NORMALIZE_NFC)).get()
                           : text),
      all);
  require(all.size() > marks, "the prompt \"{}\" has no words", text);
  if (is_clip() || all.back() != state_->end) all.push_back(state_->end);
  require(std::ssize(all) <= length(),
          "the prompt \"{}\" is too long: it has {} tokens, and the model takes {}", text,
          all.size(), length());
  return all;
}

int Tokenizer::length() const { return state_->length; }
int64_t Tokenizer::padding() const { return state_->padding; }
bool Tokenizer::is_clip() const { return state_->pairs.has_value(); }

}  // namespace clnn
