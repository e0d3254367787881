#pragma once

#include <vector>

#include "engine/runtime/replay.h"

// Between host tensors and the buffers of a program's ports. A batch is the samples joined along
// the first axis: four of 1x3x64x64 are 4x3x64x64.

namespace clnn {

Shape batch_shape(const ProgramPort& port, int samples);

// Throws Error unless kernels can use `memory` so.
void check_shared(const ProgramPort& port, const Memory& memory, int samples);

// The bytes of an input's buffer, for a tensor of batch_shape(port, samples).
std::vector<std::byte> pack_samples(const ProgramPort& port, const HostTensor& tensor, int samples);

// Blocks until the queue has run all that it holds.
HostTensor read_samples(Queue& queue, const Replay& replay, const ProgramPort& output, int samples);

}  // namespace clnn
