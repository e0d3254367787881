#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gst/meta/objects.h"

namespace clnn::gst {

struct PublishedFrame {
  uint64_t number = 0;
  std::optional<uint64_t> timestamp_ns;
  Size resolution;
  std::vector<Object> objects;
};

// Writes a stream's results with DL Streamer's field names, whatever the locale.
class FrameJson {
 public:
  FrameJson() = default;
  // Either may be empty. Throws Error unless `tags` is JSON.
  FrameJson(const std::string& source, const std::string& tags);

  // One JSON object, with no line break in it.
  std::string format(const PublishedFrame& frame) const;

 private:
  std::string stream_fields_;  // The same in every frame.
};

}  // namespace clnn::gst
