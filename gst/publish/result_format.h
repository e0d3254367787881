#pragma once

#include <span>

#include "gst/meta/frame_json.h"
#include "gst/meta/record.h"
#include "gst/publish/results_file.h"

// The formats of clpublish. docs/publishing.md describes them.

namespace clnn::gst {

// Turns the frames of one run into lines, which have no line break at their end.
class ResultFormat {
 public:
  struct Stream {
    double seconds = 0;  // Never decreases.
    bool is_live = false;
    std::span<const Stamp> stamps;
  };

  ResultFormat() = default;
  ResultFormat(const ResultFormat&) = delete;
  ResultFormat& operator=(const ResultFormat&) = delete;
  virtual ~ResultFormat() = default;

  virtual FileLayout layout() const = 0;
  // Gets every frame before lines() does. Throws Error if the stream cannot give this format.
  virtual void look_at(const Stream& /*stream*/, const PublishedFrame& /*frame*/) {}
  virtual std::vector<std::string> lines(const PublishedFrame& frame) = 0;
  // At the end of the stream, and again at a stop.
  virtual std::vector<std::string> closing() { return {}; }
};

std::unique_ptr<ResultFormat> json_format(FrameJson json);
std::unique_ptr<ResultFormat> event_csv_format(const std::string& source);
std::unique_ptr<ResultFormat> totals_csv_format(const std::string& source, unsigned period_seconds);
std::unique_ptr<ResultFormat> mot_format();
std::unique_ptr<ResultFormat> coco_format();

}  // namespace clnn::gst
