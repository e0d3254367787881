#pragma once

#include "clnn/device.hpp"

namespace clnn::opencl {

// Enqueues a copy on the device between a whole image and its packed rows at the start of a buffer.
// One of the two is the image.
void copy_image(Queue& queue, const Memory& from, const Memory& to);

}  // namespace clnn::opencl
