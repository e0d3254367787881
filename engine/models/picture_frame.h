#pragma once

#include "clnn/model.hpp"

namespace clnn {

// Reads the pixels in place where the pre-processing kernel can, and else from a packed copy that
// the frame owns. Throws Error for a picture that makes no sense.
Frame frame_of(const Picture& picture);

}  // namespace clnn
