#pragma once

#include <gst/gst.h>

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "gst/support/ref.h"

// Gets a video's compressed stream to an element behind its decoder. A probe on the decoder's input
// logs each packet, and tags it with metadata that the decoder passes on to the frame.

namespace clnn::gst {

// One compressed frame.
struct Packet {
  Ref<GstBuffer> bytes;
  Ref<GstCaps> caps;
  GstClockTime pts = 0;
  // The last keyframe that had H.264's or H.265's parameter sets, if this one lacks them.
  Ref<GstBuffer> parameter_sets;

  bool is_keyframe() const {
    return !GST_BUFFER_FLAG_IS_SET(bytes.get(), GST_BUFFER_FLAG_DELTA_UNIT);
  }
};

// The latest packets of a stream that has had no seek and no new caps, numbered from 0.
class PacketLog {
 public:
  uint64_t add(Packet packet);
  // Those from `first` to `last` that are still kept.
  std::vector<Packet> read(uint64_t first, uint64_t last) const;

 private:
  mutable std::mutex mutex_;
  std::deque<Packet> packets_;
  uint64_t end_ = 0;
  size_t bytes_ = 0;
};

struct PacketPlace {
  std::shared_ptr<const PacketLog> log;
  uint64_t number = 0;
  GstClockTime pts = 0;
};

// Taps each video decoder that is, or comes to be, in the same pipeline as `element`.
void tap_decoders_around(GstElement* element);
// For a decoder that `owner` keeps outside its pipeline. It does nothing for any other element, or
// if nobody in the pipeline wants packets.
void tap_private_decoder(GstElement* owner, GstElement* decoder);
bool has_packet_tap(GstPad* pad);

// Nothing if the frame came from no tapped decoder, or a clip cannot hold that stream.
std::optional<PacketPlace> packet_of(GstBuffer* frame);

}  // namespace clnn::gst
