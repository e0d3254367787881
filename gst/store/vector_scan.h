#pragma once

#include "gst/store/event_store.h"
#include "gst/store/moment_store.h"

namespace clnn::gst {

// The moments with the highest cosine to an L2-normalised `query`, the best first. Of those that
// are only seconds apart in one source, the best stands for all. The filter's camera may be any
// source's name, and its times leave files out. It reads every vector, on several threads.
std::vector<IndexedMoment> nearest_moments(const Database& database, std::span<const float> query,
                                           const Filter& filter, size_t count);

}  // namespace clnn::gst
