#include "engine/stream/prompt_input.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/runtime/port_transfer.h"

namespace clnn {

void PromptInput::forget_unused() {
  std::erase_if(bytes_, [](const auto& each) { return each.first.use_count() == 1; });
}

// Spare rows repeat the last prompt, which changes no maximum over the prompts.
std::vector<std::byte> PromptInput::packed(const Prompts* prompts) const {
  const Shape& shape = port_.view.shape;
  if (prompts == nullptr) return pack_samples(port_, HostTensor(shape), 1);
  const auto& rows = prompts->embeddings;
  require(!rows.empty() && std::ssize(rows) <= shape[1], "the model takes 1 to {} prompts, not {}",
          shape[1], rows.size());
  std::vector<float> values;
  for (int64_t i = 0; i < shape[1]; ++i) {
    const std::vector<float>& row = rows[std::min<size_t>(i, rows.size() - 1)];
    require(std::ssize(row) == shape[2], "the model takes embeddings of length {}, not {}",
            shape[2], row.size());
    values.insert(values.end(), row.begin(), row.end());
  }
  return pack_samples(port_, HostTensor::of_reals(shape, std::move(values)), 1);
}

void PromptInput::write(Queue& queue, const Replay& replay, size_t sample, const Key& prompts) {
  if (written_[sample] == std::optional(prompts)) return;
  auto found = bytes_.find(prompts);
  if (found == bytes_.end()) found = bytes_.emplace(prompts, packed(prompts.get())).first;
  queue.write(*replay.memory(port_), sample * found->second.size(), found->second);
  written_[sample] = prompts;
}

}  // namespace clnn
