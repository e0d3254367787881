#pragma once

#include "tools/clnn/serve/http.h"

namespace clnn::tool {

// Who may use the API. Both throw a Refusal.

// Keeps other web sites out, and with a token all who lack it.
void admit(const gst::Site& site, std::string_view method, std::string_view path,
           const Exchange& request);
// Gives a browser a cookie for the token in the body.
void log_in(const gst::Site& site, Exchange& exchange);

}  // namespace clnn::tool
