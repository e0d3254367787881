#include <sentencepiece_processor.h>

#include <memory>

#include "engine/models/prompts/sentence_pieces.h"

void clnn_load_sentence_pieces(const std::string& model, clnn::SentencePieces& result) {
  const auto processor = std::make_shared<sentencepiece::SentencePieceProcessor>();
  if (!processor->LoadFromSerializedProto(model).ok()) return;
  result = [processor](const std::string& text) { return processor->EncodeAsIds(text); };
}
