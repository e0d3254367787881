#pragma once

#include <functional>
#include <string>
#include <vector>

namespace clnn {

// The pieces' ids for a text. Safe to call from any thread.
using SentencePieces = std::function<std::vector<int>(const std::string& text)>;

// From the bytes of a spiece.model. Throws Error.
SentencePieces load_sentence_pieces(const std::string& model);

}  // namespace clnn

// In a module of its own. The result is empty if the bytes are no model.
extern "C" [[gnu::visibility("default")]] void clnn_load_sentence_pieces(
    const std::string& model, clnn::SentencePieces& result);
