#include "gst/video/packet_tap.h"

#include <gst/video/video.h>

#include <algorithm>
#include <array>

#include "gst/support/pipeline_graph.h"

namespace clnn::gst {
namespace {

// More than the queues between a decoder and a recorder hold.
constexpr size_t kMostPackets = 512;
constexpr size_t kMostBytes = size_t{32} << 20;
constexpr const char* kTapKey = "clnn-packet-tap";

struct PacketMeta {
  GstMeta meta;
  PacketPlace place;
};

PacketPlace& place_in(GstMeta* meta) { return reinterpret_cast<PacketMeta*>(meta)->place; }

// It has no tags, so that decoders and filters copy it.
const GstMetaInfo* meta_info() {
  static std::array<const char*, 1> no_tags{};
  static const GstMetaInfo* const info = gst_meta_register(
      gst_meta_api_type_register("GstClnnPacketMetaAPI", no_tags.data()), "GstClnnPacketMeta",
      sizeof(PacketMeta),
      [](GstMeta* meta, gpointer /*parameters*/, GstBuffer* /*buffer*/) -> gboolean {
        std::construct_at(&place_in(meta));
        return TRUE;
      },
      [](GstMeta* meta, GstBuffer* /*buffer*/) { std::destroy_at(&place_in(meta)); },
      [](GstBuffer* to, GstMeta* meta, GstBuffer* /*from*/, GQuark, gpointer) -> gboolean {
        place_in(gst_buffer_add_meta(to, meta->info, nullptr)) = place_in(meta);
        return TRUE;
      });
  return info;
}

// Whether each buffer is one whole frame of a codec that a clip can hold.
bool is_recordable(const GstCaps* caps, GstBuffer* buffer) {
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  const std::string_view codec = gst_structure_get_name(fields);
  if (codec == "image/jpeg") return gst_buffer_memcmp(buffer, 0, "\xFF\xD8", 2) == 0;
  if (!GST_BUFFER_PTS_IS_VALID(buffer) || !gst_structure_has_field(fields, "width")) return false;
  const char* alignment = gst_structure_get_string(fields, "alignment");
  if (codec == "video/x-h264" || codec == "video/x-h265") return g_strcmp0(alignment, "au") == 0;
  if (codec == "video/x-av1") return g_strcmp0(alignment, "tu") == 0;
  if (codec == "video/x-vp9") return g_strcmp0(alignment, "frame") != 0;
  return codec == "video/x-vp8";
}

class Tap {
 public:
  static GstPadProbeReturn probe(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
    auto& self = *static_cast<Tap*>(data);
    if ((info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
      info->data = self.log(pad, GST_PAD_PROBE_INFO_BUFFER(info));
    } else if (const GstEventType type = GST_EVENT_TYPE(info->data);
               type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START) {
      self.log_.reset();
    }
    return GST_PAD_PROBE_OK;
  }

 private:
  // Takes the buffer, and returns it or a copy.
  GstBuffer* log(GstPad* pad, GstBuffer* buffer) {
    const auto caps = adopt(gst_pad_get_current_caps(pad));
    if (!caps || !is_recordable(caps.get(), buffer)) return buffer;
    if (!log_ || (caps.get() != caps_.get() && !is_same_stream(caps.get()))) {
      log_ = std::make_shared<PacketLog>();
    }
    caps_ = caps;
    // The frames of an MJPEG camera that come at once have one time, or none.
    pts_ = GST_BUFFER_PTS_IS_VALID(buffer) ? GST_BUFFER_PTS(buffer) : pts_ + GST_MSECOND;
    // A deep copy, as a source may have only a few buffers of its own.
    constexpr auto kCopied =
        static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS |
                                        GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP);
    Packet packet{adopt(gst_buffer_copy_region(buffer, kCopied, 0, gst_buffer_get_size(buffer))),
                  caps, pts_};
    const char* form =
        gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "stream-format");
    if (packet.is_keyframe() && g_strcmp0(form, "byte-stream") == 0) {
      if (GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_HEADER)) {
        parameter_sets_ = packet.bytes;
      } else {
        packet.parameter_sets = parameter_sets_;
      }
    }
    buffer = gst_buffer_make_writable(buffer);
    place_in(gst_buffer_add_meta(buffer, meta_info(), nullptr)) = {
        log_, log_->add(std::move(packet)), pts_};
    return buffer;
  }

  // A parser may send caps again with what it has learnt since, such as the frame rate.
  bool is_same_stream(const GstCaps* caps) const {
    const GstStructure* now = gst_caps_get_structure(caps, 0);
    const GstStructure* before = gst_caps_get_structure(caps_.get(), 0);
    const auto is_same = [&](const char* name) {
      const GValue* a = gst_structure_get_value(now, name);
      const GValue* b = gst_structure_get_value(before, name);
      return a && b ? gst_value_compare(a, b) == GST_VALUE_EQUAL : a == b;
    };
    return gst_structure_has_name(now, gst_structure_get_name(before)) &&
           std::ranges::all_of(std::array{"width", "height", "stream-format", "codec_data"},
                               is_same);
  }

  std::shared_ptr<PacketLog> log_;
  Ref<GstCaps> caps_;
  Ref<GstBuffer> parameter_sets_;
  GstClockTime pts_ = 0;
};

// True for the first caller.
bool claim(gpointer object) {
  return g_object_replace_data(G_OBJECT(object), kTapKey, nullptr, object, nullptr, nullptr);
}

void tap(GstElement* element) {
  if (!GST_IS_VIDEO_DECODER(element) || !claim(GST_VIDEO_DECODER_SINK_PAD(element))) return;
  gst_pad_add_probe(
      GST_VIDEO_DECODER_SINK_PAD(element),
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM),
      Tap::probe, new Tap, [](gpointer data) { delete static_cast<Tap*>(data); });
}

}  // namespace

uint64_t PacketLog::add(Packet packet) {
  const std::lock_guard lock(mutex_);
  while (!packets_.empty() && (packets_.size() >= kMostPackets || bytes_ > kMostBytes)) {
    bytes_ -= gst_buffer_get_size(packets_.front().bytes.get());
    packets_.pop_front();
  }
  bytes_ += gst_buffer_get_size(packet.bytes.get());
  packets_.push_back(std::move(packet));
  return end_++;
}

std::vector<Packet> PacketLog::read(uint64_t first, uint64_t last) const {
  const std::lock_guard lock(mutex_);
  const uint64_t first_kept = end_ - packets_.size();
  std::vector<Packet> packets;
  for (uint64_t number = std::max(first, first_kept); number <= last; ++number) {
    packets.push_back(packets_[number - first_kept]);
  }
  return packets;
}

void tap_decoders_around(GstElement* element) {
  const Ref<GstObject> pipeline = outermost(element);
  if (!GST_IS_BIN(pipeline.get())) return;
  if (claim(pipeline.get())) {
    const auto added = +[](GstBin* /*top*/, GstBin* /*parent*/, GstElement* each) { tap(each); };
    g_signal_connect(pipeline.get(), "deep-element-added", G_CALLBACK(added), nullptr);
  }
  for (const Ref<GstElement>& each : elements_around(element)) tap(each.get());
}

void tap_private_decoder(GstElement* owner, GstElement* decoder) {
  if (g_object_get_data(G_OBJECT(outermost(owner).get()), kTapKey)) tap(decoder);
}

bool has_packet_tap(GstPad* pad) { return g_object_get_data(G_OBJECT(pad), kTapKey) != nullptr; }

std::optional<PacketPlace> packet_of(GstBuffer* frame) {
  GstMeta* meta = gst_buffer_get_meta(frame, meta_info()->api);
  return meta ? std::optional(place_in(meta)) : std::nullopt;
}

}  // namespace clnn::gst
