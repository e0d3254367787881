#pragma once

#include <mutex>
#include <nlohmann/json.hpp>

#include "gst/meta/events.h"
#include "gst/support/frame_clock.h"
#include "tools/clnn/serve/store_writer.h"

namespace clnn::tool {

// Turns the frames of one run of a camera into events and changes of its counts.
class Collector {
 public:
  // A file that plays once has a `digest`. What it showed up to `counted_seconds` is stored
  // already.
  Collector(StoreWriter& store, std::string camera, const std::vector<std::string>& blurred_labels,
            std::string digest, double counted_seconds);

  // From any thread: the text of clrecord's message, which comes before its event does.
  void note_record(const char* json);
  // For the streaming thread. Returns the frame's zones.
  const std::vector<gst::ZoneState>& see(GstBuffer* frame, Size picture,
                                         const gst::FrameTime& time);
  // Once the pipeline has stopped, or its stream has ended.
  void finish(bool is_whole);

 private:
  void add_events(const std::vector<gst::SceneEvent>& events, gst::Changes& changes);
  void add_counts(const std::vector<gst::ZoneState>& zones, gst::Changes& changes) const;
  void submit(gst::Changes changes, bool is_whole);

  StoreWriter& store_;
  const std::string camera_;
  const std::string blurred_;
  const std::string digest_;
  const double counted_seconds_;
  gst::EventReader reader_;
  std::vector<gst::ZoneState> zones_;  // Of the last frame.
  double seconds_ = 0;

  std::mutex mutex_;
  std::map<std::string, nlohmann::ordered_json> records_;
};

}  // namespace clnn::tool
