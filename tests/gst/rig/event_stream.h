#pragma once

#include "gst/meta/events.h"
#include "tests/gst/rig/result_frames.h"

namespace clnn::gst::test {

// Plays objects through elements at a frame rate, and collects their events.
class EventStream : public Harness {
 public:
  explicit EventStream(const std::string& description, int frame_rate = 10,
                       Size picture = kResultPicture)
      : Harness(description), frame_rate_(frame_rate), picture_(picture) {
    set_caps(fmt::format("video/x-raw,format=NV12,width={},height={},framerate={}/1", picture.width,
                         picture.height, frame_rate));
  }

  std::vector<Object> pass(const std::vector<Object>& objects) {
    auto buffer = bare_frame(frame++ * GST_SECOND / frame_rate_);
    attach_objects(buffer.get(), picture_, objects);
    push(std::move(buffer));
    buffer = pull();
    std::vector<Object> seen = read_objects(buffer.get(), picture_);
    results = read_frame_results(buffer.get(), picture_);
    for (SceneEvent& event : reader_.read(seen, results)) events_.push_back(std::move(event));
    return seen;
  }

  void repeat(int frames, const std::vector<Object>& objects = {}) {
    while (frames-- > 0) pass(objects);
  }

  void end() {
    push(gst_event_new_eos());
    for (SceneEvent& event : reader_.finish()) events_.push_back(std::move(event));
  }

  std::vector<SceneEvent> events(SceneEvent::Type type) const {
    std::vector<SceneEvent> found;
    std::ranges::copy_if(events_, std::back_inserter(found),
                         [&](const SceneEvent& event) { return event.type == type; });
    return found;
  }

  uint64_t frame = 0;
  FrameResults results;

 private:
  int frame_rate_;
  Size picture_;
  EventReader reader_;
  std::vector<SceneEvent> events_;
};

// A box of 60x40 around the point.
inline Object vehicle(float x, float y = 200, const char* label = "car", float confidence = 0.8F) {
  return {.box = {x - 30, y - 20, x + 30, y + 20}, .label = label, .confidence = confidence};
}

}  // namespace clnn::gst::test
