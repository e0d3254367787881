#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "clnn/engine.hpp"

// The least that shows that a kernel reads and writes some memory.

namespace clnn {

using Four = std::array<int32_t, 4>;
constexpr size_t kFourBytes = sizeof(Four);

inline void enqueue_doubling(Engine& engine, Queue& queue, const std::shared_ptr<Memory>& in,
                             const std::shared_ptr<Memory>& out) {
  constexpr const char* kSource = R"(
      kernel void twice(global const int* in, global int* out) {
        out[get_global_id(0)] = 2 * in[get_global_id(0)];
      })";
  const auto kernel = engine.compile_context().build(kSource, "")->make_kernel("twice");
  kernel->set_argument(0, in);
  kernel->set_argument(1, out);
  queue.launch(*kernel, {.groups = {4, 1, 1}}, "twice");
}

// Writes 1, 2, 3, 4 to `in`, doubles them into `out`, and reads that.
inline Four double_through(Engine& engine, const std::shared_ptr<Memory>& in,
                           const std::shared_ptr<Memory>& out) {
  const Four values{1, 2, 3, 4};
  Four result{};
  const auto queue = engine.device().make_queue(false);
  queue->with_access(std::array<const Memory*, 2>{in.get(), out.get()}, [&] {
    queue->write(*in, 0, std::as_bytes(std::span(values)));
    enqueue_doubling(engine, *queue, in, out);
    queue->read(*out, {.bytes = kFourBytes}, reinterpret_cast<std::byte*>(result.data()));
  });
  queue->finish();
  return result;
}

}  // namespace clnn
