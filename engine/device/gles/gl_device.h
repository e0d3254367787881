#pragma once

#include <memory>

#include "engine/device/gles/context.h"

namespace clnn::gles {

// What it makes holds the context, and may outlive it.
std::shared_ptr<Device> make_gl_device(std::shared_ptr<Context> context, DeviceInfo info);

}  // namespace clnn::gles
