#pragma once

#include <memory>

#include "clnn/device.hpp"
#include "gst/support/ref.h"

namespace clnn::gst {

// Allocates system memory that `device` reads at full speed. Pinning is slow, and pools drop every
// buffer whose memory is still shared, so freed blocks are used again.
Ref<GstAllocator> make_pinned_allocator(std::shared_ptr<Device> device);

}  // namespace clnn::gst
