#pragma once

#include <span>
#include <vector>

#include "clnn/results.hpp"

// Looking for small objects in a large region, a tile at a time.

namespace clnn {

// The region itself, in which large objects are found, and then evenly spaced tiles that overlap by
// at least the given fraction. A region that fits one tile gives itself alone.
std::vector<Rect> cut_into_tiles(const Rect& region, Size tile, float overlap);

// One list, best first, from what was found in each of those rectangles. An object that several saw
// is kept once, by its best whole view; one that all saw in part is joined from the parts.
std::vector<Detection> merge_tiles(std::span<const Rect> tiles,
                                   std::vector<std::vector<Detection>> found, bool across_classes);

}  // namespace clnn
