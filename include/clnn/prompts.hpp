#pragma once

// Words for the models that compare them with pictures: OWL-ViT, YOLO-World, CLIP and SigLIP.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "clnn/engine.hpp"

#pragma GCC visibility push(default)

namespace clnn {

struct Prompts {
  std::vector<std::string> texts;
  std::vector<std::vector<float>> embeddings;  // One for each text, all of one length.
};

// Each is an ONNX file or a Hugging Face folder. The tokenizer's files lie beside the text tower.
struct PromptedModel {
  std::filesystem::path model;
  std::filesystem::path text_model;  // Empty if the tower is in `model`, or is text_model.onnx.
  bool operator==(const PromptedModel&) const = default;
};

// CLIP's or SigLIP's. Safe to share between threads.
class Tokenizer {
 public:
  // Throws Error if its files are missing, or are those of another kind.
  explicit Tokenizer(const PromptedModel& files);
  ~Tokenizer();

  // With the marks of the start and the end, and no padding. Throws Error if the text has no words,
  // or more tokens than length().
  std::vector<int64_t> tokens(const std::string& text) const;
  int length() const;
  int64_t padding() const;
  bool is_clip() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A model's text tower, in FP32 and on a queue of its own. Safe to share between threads.
class TextEncoder {
 public:
  // Blocks while it is built. Callers with the same engine and unchanged files get the same one.
  static std::shared_ptr<TextEncoder> open(const std::shared_ptr<Engine>& engine,
                                           const PromptedModel& files);

  TextEncoder(const std::shared_ptr<Engine>& engine, const PromptedModel& files);
  ~TextEncoder();

  // Blocks, unless it has seen these texts lately.
  std::shared_ptr<const Prompts> embed(const std::vector<std::string>& texts);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clnn

#pragma GCC visibility pop
