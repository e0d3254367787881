// The back end in a build without it.

#include "engine/base/error.h"
#include "engine/device/gles/displays.h"

namespace clnn::gles {
namespace {

[[noreturn]] void refuse() { fail("this build has no GLES. Build it with -Dgles=enabled"); }

}  // namespace

std::vector<FoundDevice> find_devices(bool /*with_software*/) { return {}; }

std::shared_ptr<Device> open_device(const FoundDevice& /*found*/) { refuse(); }

std::shared_ptr<Device> borrow_device(const ContextParameters& /*parameters*/,
                                      std::shared_ptr<void> /*owner*/) {
  refuse();
}

Sharing& Sharing::of(Device& /*device*/) { refuse(); }

}  // namespace clnn::gles
