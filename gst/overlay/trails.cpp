#include "gst/overlay/trails.h"

#include <cmath>
#include <numeric>

namespace clnn::gst {

void Trails::advance(std::span<const Object> objects, const UprightView& view, unsigned length) {
  ++frame_;
  for (const Object& object : objects) {
    if (!object.track_id) continue;
    std::deque<Place>& places = tracks_[*object.track_id];
    const Box box = view.shown(object.box);
    Point foot = view.stored(Point{(box.left + box.right) / 2, box.bottom});
    if (!places.empty() && places.back().frame + 1 == frame_) {  // Boxes jitter.
      foot = {std::midpoint(foot.x, places.back().at.x), std::midpoint(foot.y, places.back().at.y)};
    }
    places.push_back({frame_, foot});
  }
  for (auto track = tracks_.begin(); track != tracks_.end();) {
    std::deque<Place>& places = track->second;
    while (!places.empty() && places.front().frame + length <= frame_) places.pop_front();
    track = places.empty() ? tracks_.erase(track) : std::next(track);
  }
}

void Trails::draw(Scene& scene, uint64_t track, float width, Color color) const {
  const auto found = tracks_.find(track);
  if (found == tracks_.end()) return;
  const std::deque<Place>& places = found->second;
  Point from = places.front().at;
  for (size_t i = 1; i < places.size(); ++i) {
    const Point to = places[i].at;
    if (std::hypot(to.x - from.x, to.y - from.y) < 2 * width && i + 1 < places.size()) continue;
    const float youth = static_cast<float>(i + 1) / static_cast<float>(places.size());
    scene.line(from, to, width * (0.3F + youth), {color});
    from = to;
  }
}

}  // namespace clnn::gst
