#include "gst/publish/frame_json.h"

#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

using Json = nlohmann::ordered_json;

std::string one_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// More digits would only be the noise of a float.
double six_decimals(double value) { return std::round(value * 1e6) / 1e6; }

template <typename... Args>
void append(std::string& text, fmt::format_string<Args...> fields, Args&&... args) {
  fmt::format_to(std::back_inserter(text), fields, std::forward<Args>(args)...);
}

void append_object(std::string& text, const Object& object, Size resolution) {
  const Rect rect = whole_pixels(object.box);
  const std::string label = one_line(object.label);
  append(text, R"({{"x":{},"y":{},"w":{},"h":{},"region_id":{})", rect.x, rect.y, rect.width,
         rect.height, object.region_id);
  if (!object.label.empty()) append(text, R"(,"roi_type":{})", label);
  if (object.track_id) append(text, R"(,"id":{})", *object.track_id);

  text += R"(,"detection":{)";
  if (!object.label.empty()) append(text, R"("label":{},)", label);
  if (object.label_id) append(text, R"("label_id":{},)", *object.label_id);
  if (object.confidence) append(text, R"("confidence":{},)", six_decimals(*object.confidence));
  const auto fraction = [](double edge, int extent) { return six_decimals(edge / extent); };
  append(text, R"("bounding_box":{{"x_min":{},"y_min":{},"x_max":{},"y_max":{}}})",
         fraction(object.box.left, resolution.width), fraction(object.box.top, resolution.height),
         fraction(object.box.right, resolution.width),
         fraction(object.box.bottom, resolution.height));
  text += "}}";
}

}  // namespace

FrameJson::FrameJson(const std::string& source, const std::string& tags) {
  if (!source.empty()) append(stream_fields_, R"(,"source":{})", one_line(source));
  if (tags.empty()) return;
  const Json parsed = Json::parse(tags, nullptr, false);
  require(!parsed.is_discarded(), R"(tags must be JSON, such as {{"door":"north"}}, but is: {})",
          tags);
  append(stream_fields_, R"(,"tags":{})", one_line(parsed));
}

std::string FrameJson::format(const PublishedFrame& frame) const {
  std::string text = fmt::format(R"({{"frame":{})", frame.number);
  if (frame.timestamp_ns) append(text, R"(,"timestamp":{})", *frame.timestamp_ns);
  append(text, R"({},"resolution":{{"width":{},"height":{}}},"objects":[)", stream_fields_,
         frame.resolution.width, frame.resolution.height);
  for (const Object& object : frame.objects) {
    if (&object != frame.objects.data()) text += ',';
    append_object(text, object, frame.resolution);
  }
  return text + "]}";
}

}  // namespace clnn::gst
