#pragma once

#include <gio/gio.h>

#include <functional>
#include <string>

#include "gst/support/ref.h"

namespace clnn::gst {

// The `tls-database` of a camera's source. It trusts the system's authorities, or else those in
// `ca_file`. A certificate that is itself in that file is trusted whatever its name and dates, as
// a camera's own seldom has the right ones. `refused` is told why one is not, on any thread.
// Throws Error if the file holds no certificate.
Ref<GTlsDatabase> make_certificate_check(const std::string& ca_file,
                                         std::function<void(const std::string&)> refused);

}  // namespace clnn::gst
