#pragma once

#include <va/va.h>

#include <string_view>

#include "engine/base/error.h"

namespace clnn::va {

inline void check(std::string_view function, VAStatus status) {
  if (status != VA_STATUS_SUCCESS) fail("{} failed: {}", function, vaErrorStr(status));
}

// Blocks until the decoder has finished with the surface.
inline void wait_for_decoder(VADisplay display, VASurfaceID surface) {
  const VAStatus status = vaSyncSurface(display, surface);
  // A lost packet leaves a picture with concealed errors, which players show too.
  if (status != VA_STATUS_ERROR_DECODING_ERROR) check("vaSyncSurface", status);
}

}  // namespace clnn::va
