#pragma once

#include <map>

#include "clnn/prompts.hpp"
#include "engine/runtime/replay.h"

namespace clnn {

// An input [1, prompts, embedding] of a detector. Each sample of a batch has its own.
constexpr const char* kPromptsInput = "clnn:prompts";

// Keeps that input of one runner up to date. A sample's is written only when its words change.
class PromptInput {
 public:
  PromptInput(const ProgramPort& port, int batch) : port_(port), written_(batch) {}

  // Call it while the queue is idle, before the batch's writes.
  void forget_unused();
  // Null stands for zeros. Throws Error if the prompts do not fit.
  void write(Queue& queue, const Replay& replay, size_t sample,
             const std::shared_ptr<const Prompts>& prompts);

 private:
  using Key = std::shared_ptr<const Prompts>;

  std::vector<std::byte> packed(const Prompts* prompts) const;

  const ProgramPort& port_;
  std::vector<std::optional<Key>> written_;
  std::map<Key, std::vector<std::byte>> bytes_;
};

}  // namespace clnn
