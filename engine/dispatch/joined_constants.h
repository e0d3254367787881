#pragma once

#include "engine/dispatch/kernel_builder.h"

namespace clnn {

// How many buffers the kernel takes.
int buffer_count(const Dispatch& dispatch);

// Puts the constants in one buffer. Each one's NAME_data and NAME_offset become macros.
void join_constants(Dispatch& dispatch);

}  // namespace clnn
