#pragma once

#include "clnn/vision_model.hpp"

namespace clnn {

// The largest batch where the options leave it open.
int default_batch(const DeviceInfo& device, Size input);

}  // namespace clnn
