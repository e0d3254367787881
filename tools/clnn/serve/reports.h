#pragma once

#include "tools/clnn/report.h"
#include "tools/clnn/serve/service.h"

namespace clnn::tool {

// How a site is doing, for the page, for a health check and for Prometheus.

Json state_report(Service& service);
// Its `status` is ok, starting, degraded or failing. It names no camera, as it needs no token.
Json health_report(Service& service);
std::string metrics_report(Service& service);

Json to_json(const gst::Tally& tally);

}  // namespace clnn::tool
