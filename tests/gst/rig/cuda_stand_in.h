#pragma once

#include <cstdint>
#include <vector>

#include "gst/support/ref.h"

namespace clnn::gst::test {

Ref<GstBuffer> make_cuda_buffer(size_t bytes, bool exportable);

// As a decoder's copy on its stream: the bytes arrive when the memory is synchronized.
void start_cuda_write(GstBuffer* buffer, std::vector<uint8_t> bytes);

}  // namespace clnn::gst::test
