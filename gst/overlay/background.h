#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gst/meta/record.h"
#include "gst/overlay/scene.h"

namespace clnn::gst {

// Hides all of a frame but the subjects of its mattes. A frame with no matte has no subject.
class Background {
 public:
  // "blur", a colour, or nothing. Throws Error for any other text.
  void choose(const std::string& style);
  bool is_on() const { return !style_.empty(); }

  // Call it for every frame. `record` may be null, and `seconds` never steps back. Throws Error if
  // nothing upstream gives mattes.
  void draw(Scene& scene, std::vector<Mask> mattes, const Record* record, double seconds,
            double hold_seconds);
  void forget_frames() { mattes_.clear(); }

 private:
  std::string style_;
  std::optional<Color> color_;
  bool has_source_ = false;
  std::vector<Mask> mattes_;  // The newest,
  double seconds_ = 0;        // and their frame's time.
};

}  // namespace clnn::gst
