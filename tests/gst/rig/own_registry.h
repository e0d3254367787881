#pragma once

#include <glib.h>

#include <filesystem>

namespace clnn::gst::test {

// The user's registry must not learn of the elements that exist only on the rig.
inline const bool own_registry = g_setenv(
    "GST_REGISTRY",
    (std::filesystem::read_symlink("/proc/self/exe").string() + ".registry").c_str(), TRUE);

}  // namespace clnn::gst::test
