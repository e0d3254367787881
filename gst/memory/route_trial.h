#pragma once

#include <optional>

#include "gst/memory/thumbnail.h"

namespace clnn::gst {

// Some routes have never met real hardware, so a stream's first frame on one is compared with a
// copy. A blank frame proves nothing; then frames 2, 4, 8 and so on are compared too.
class RouteTrial {
 public:
  explicit RouteTrial(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  // Call it once for each import. Another route, size or format starts again.
  bool is_due(Route route, const Frame& frame);
  // Blocks.
  bool agree(const Frame& imported, const Frame& copy);

 private:
  struct Subject {
    Route route;
    Size size;
    PixelFormat format;
    bool operator==(const Subject&) const = default;
  };

  std::shared_ptr<Engine> engine_;
  std::optional<Subject> subject_;
  uint64_t frames_ = 0;
  bool is_proven_ = false;
};

}  // namespace clnn::gst
