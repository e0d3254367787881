#pragma once

#include <span>
#include <vector>

#include "clnn/results.hpp"

namespace clnn {

// Three boxes of one size, in a line, at an even speed. Two could be any two objects.
struct StraightRun {
  int first = 0;  // Both are indices of the earlier boxes.
  int second = 0;
  int third = 0;  // An index of the new ones.
};

// Starts the tracks of objects that move too far between frames for their boxes to overlap. No box
// is in two runs. `earlier` are the boxes that nothing has continued, and `seen` those of `time`.
std::vector<StraightRun> find_straight_runs(std::span<const TimedBox> earlier, double time,
                                            std::span<const Box> seen, Size picture);

}  // namespace clnn
