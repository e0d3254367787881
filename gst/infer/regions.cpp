#include "gst/infer/regions.h"

#include <charconv>

#include "engine/base/error.h"
#include "engine/models/labels.h"
#include "engine/vision/placement.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"

namespace clnn::gst {
namespace {

constexpr int kMaxCoordinate = 1 << 20;

Rect clipped(const Rect& rect, const Rect& to) {
  return whole_pixels(intersection(to_box(rect), to_box(to)));
}

bool is_empty(const Rect& rect) { return rect.width <= 0 || rect.height <= 0; }

}  // namespace

Rect RegionChoice::limit(const Rect& shown) const { return roi ? clipped(*roi, shown) : shown; }

std::vector<Region> RegionChoice::regions(GstBuffer* buffer, Size picture,
                                          const Rect& shown) const {
  const Rect allowed = limit(shown);
  if (is_empty(allowed)) return {};
  if (!of_objects) return {{allowed, {}, {{allowed}}}};
  std::vector<Region> found;
  for (Object& object : read_objects(buffer, picture)) {
    const Rect rect = clipped(whole_pixels(object.box), shown);
    const Rect centre{rect.x + rect.width / 2, rect.y + rect.height / 2, 1, 1};
    if (is_empty(rect) || is_empty(clipped(centre, allowed)) ||
        (!labels.empty() && std::ranges::count(labels, object.label) == 0)) {
      continue;
    }
    found.push_back({rect, std::move(object), {{rect}}});
  }
  return found;
}

std::optional<Rect> parse_roi(const std::string& text) {
  if (text.empty()) return {};
  const std::vector<std::string> items = split_list(text);
  std::array<int, 4> edges{};
  bool valid = items.size() == edges.size();
  for (size_t i = 0; valid && i < edges.size(); ++i) {
    const char* last = items[i].data() + items[i].size();
    const auto [end, error] = std::from_chars(items[i].data(), last, edges[i]);
    valid = error == std::errc() && end == last && edges[i] > -kMaxCoordinate &&
            edges[i] < kMaxCoordinate;
  }
  const auto [left, top, right, bottom] = edges;
  require(valid && left < right && top < bottom,
          "roi must be left,top,right,bottom in pixels, such as 100,50,740,530, but is: {}", text);
  return Rect{left, top, right - left, bottom - top};
}

void add_findings(GstBuffer* buffer, Size picture, std::vector<Region>& regions,
                  const std::function<void(Region& region, Findings& findings)>& change) {
  std::vector<Object> objects;
  for (Region& region : regions) {
    if (region.object) {
      change(region, region.object->findings);
      objects.push_back(*region.object);
    } else {
      FrameResults frame = read_frame_results(buffer, picture);
      change(region, frame.findings);
      write_frame_results(buffer, picture, frame);
    }
  }
  if (!objects.empty()) update_objects(buffer, picture, objects);
}

}  // namespace clnn::gst
