#pragma once

#include <memory>

#include "engine/device/gles/context.h"

namespace clnn::gles {

// With `profiling` the host times each launch by itself, as tiling GPUs' timers cannot.
std::unique_ptr<Queue> make_gl_queue(std::shared_ptr<Context> context, bool profiling);

}  // namespace clnn::gles
