#include "engine/models/prompts/sentence_pieces.h"

#include <dlfcn.h>

#include "engine/base/error.h"

namespace clnn {

// SentencePiece's library exports a copy of protobuf, which must not mix with the one that reads
// ONNX files. So it is loaded apart, and bound to its own symbols first.
SentencePieces load_sentence_pieces(const std::string& model) {
  void* module = dlopen("$ORIGIN/libclnn-sentencepiece.so", RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (module == nullptr) fail("its tokenizer needs a build with SentencePiece: {}", dlerror());
  SentencePieces pieces;
  reinterpret_cast<decltype(&clnn_load_sentence_pieces)>(
      dlsym(module, "clnn_load_sentence_pieces"))(model, pieces);
  require(pieces != nullptr, "spiece.model is no SentencePiece model");
  return pieces;
}

}  // namespace clnn
