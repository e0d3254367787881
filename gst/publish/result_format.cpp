#include "gst/publish/result_format.h"

#include <fmt/core.h>

namespace clnn::gst {
namespace {

class JsonFormat : public ResultFormat {
 public:
  explicit JsonFormat(FrameJson json) : json_(std::move(json)) {}

  FileLayout layout() const override {
    return {[](std::string_view start, std::string_view /*header*/) {
      start.remove_prefix(std::min(start.find_first_not_of("\r\n"), start.size()));
      return begins_with_header(start, R"({"frame":)");
    }};
  }

  std::vector<std::string> lines(const PublishedFrame& frame) override {
    std::vector<std::string> one;
    one.push_back(json_.format(frame));
    return one;
  }

 private:
  FrameJson json_;
};

class MotFormat : public ResultFormat {
 public:
  FileLayout layout() const override {
    return {[](std::string_view start, std::string_view /*header*/) {
      const size_t end = start.find('\n');
      return start.find_first_not_of("0123456789,.-\n") == std::string_view::npos &&
             (end == std::string_view::npos || start.substr(0, end).ends_with(kUnusedColumns));
    }};
  }

  std::vector<std::string> lines(const PublishedFrame& frame) override {
    std::vector<std::string> rows;
    for (const Object& object : frame.objects) {
      // With no tracker these are detections, whose id is -1.
      if (frame.results.live_tracks && !object.track_id) continue;
      const Box& box = object.box;
      rows.push_back(
          fmt::format("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.4f}{}", frame.number.value_or(0) + 1,
                      object.track_id ? std::to_string(*object.track_id) : "-1", box.left, box.top,
                      box.width(), box.height(), object.confidence.value_or(1), kUnusedColumns));
    }
    return rows;
  }

 private:
  static constexpr std::string_view kUnusedColumns = ",-1,-1,-1";
};

}  // namespace

std::unique_ptr<ResultFormat> json_format(FrameJson json) {
  return std::make_unique<JsonFormat>(std::move(json));
}

std::unique_ptr<ResultFormat> mot_format() { return std::make_unique<MotFormat>(); }

}  // namespace clnn::gst
