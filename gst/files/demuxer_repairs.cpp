#include "gst/files/demuxer_repairs.h"

#include <gst/video/video.h>

#include <algorithm>

#include "gst/files/rewrite_caps.h"

namespace clnn::gst {
namespace {

std::optional<GstVideoColorimetry> colorimetry_of(const GstCaps* caps) {
  const char* text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  GstVideoColorimetry stated{};
  if (!text || !gst_video_colorimetry_from_string(&stated, text)) return {};
  return stated;
}

}  // namespace

std::optional<GstClockTime> length_in_avi_header(std::string_view start) {
  constexpr size_t kMicrosecondsAFrameAt = 32;
  constexpr size_t kFramesAt = 48;
  if (start.size() < kFramesAt + 4 || start.substr(20, 8) != "hdrlavih") return {};
  return GstClockTime{GST_READ_UINT32_LE(&start[kMicrosecondsAFrameAt])} *
         GST_READ_UINT32_LE(&start[kFramesAt]) * GST_USECOND;
}

std::optional<GstClockTime> take_length_from_movie(std::span<char> moov) {
  constexpr size_t kLongestHeaderBytes = 36;
  const std::string_view bytes(moov.data(), moov.size());
  const auto has = [&](const char* box) { return bytes.find(box) != std::string_view::npos; };
  if (bytes.size() < 8 || bytes.substr(4, 4) != "moov" || !has("elst") || has("mvex")) return {};
  const size_t header = bytes.find("mvhd");
  if (header == std::string_view::npos || header + kLongestHeaderBytes > bytes.size()) return {};
  // Its version, two dates, the time scale and the length.
  const size_t field_bytes = bytes[header + 4] == 1 ? 8 : 4;
  char* scale = &moov[header + 8 + 2 * field_bytes];
  char* length = scale + 4;
  const guint64 ticks = field_bytes == 8 ? GST_READ_UINT64_BE(length) : GST_READ_UINT32_BE(length);
  if (ticks == 0 || ticks == G_MAXUINT32 || GST_READ_UINT32_BE(scale) == 0) return {};
  std::fill_n(length, field_bytes, 0);
  return gst_util_uint64_scale(ticks, GST_SECOND, GST_READ_UINT32_BE(scale));
}

bool movie_states_full_range(std::string_view moov) {
  constexpr size_t kFlagAt = 14;
  const size_t box = moov.find("colrnclx");
  return box != std::string_view::npos && box + kFlagAt < moov.size() &&
         (moov[box + kFlagAt] & 0x80) != 0;
}

void intercept_movie_header(GstElement* demuxer, MovieHeader& header) {
  if constexpr (GST_CHECK_VERSION(1, 28, 0)) return;
  const auto patch = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer found) {
    GstBuffer* box = GST_PAD_PROBE_INFO_BUFFER(info);
    if (gst_buffer_get_size(box) < 8 || gst_buffer_memcmp(box, 4, "moov", 4) != 0)
      return GST_PAD_PROBE_OK;
    info->data = box = gst_buffer_make_writable(box);
    GstMapInfo map;
    if (!gst_buffer_map(box, &map, GST_MAP_READWRITE)) return GST_PAD_PROBE_OK;
    const std::span moov(reinterpret_cast<char*>(map.data), map.size);
    auto& facts = *static_cast<MovieHeader*>(found);
    if (const auto length = take_length_from_movie(moov)) facts.length = *length;
    if (movie_states_full_range({moov.data(), moov.size()})) facts.full_range = true;
    gst_buffer_unmap(box, &map);
    return GST_PAD_PROBE_OK;
  };
  constexpr auto kPulled =
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_PULL | GST_PAD_PROBE_TYPE_BUFFER);
  gst_pad_add_probe(adopt(gst_element_get_static_pad(demuxer, "sink")).get(), kPulled, patch,
                    &header, nullptr);
}

void keep_full_range(GstElement* parser, const MovieHeader& header) {
  const auto of_container = std::make_shared<std::optional<GstVideoColorimetry>>();
  rewrite_caps(parser, "sink", [=](GstCaps* caps) {
    *of_container = colorimetry_of(caps);
    gst_structure_remove_field(gst_caps_get_structure(caps, 0), "colorimetry");
  });
  rewrite_caps(parser, "src", [=, &header](GstCaps* caps) {
    if (!*of_container) return;
    GstVideoColorimetry both = **of_container;
    const auto own = colorimetry_of(caps);
    if (header.full_range || (own && own->range == GST_VIDEO_COLOR_RANGE_0_255))
      both.range = GST_VIDEO_COLOR_RANGE_0_255;
    if (const OwnedString text(gst_video_colorimetry_to_string(&both)); text)
      gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING, text.get(), nullptr);
  });
}

void overhear_errors(GstElement* decodebin, std::function<void(GstMessage*)> handler) {
  struct Listener {
    GstBin* bin;
    std::function<void(GstMessage*)> handler;
  };
  GstBus* bus = GST_BIN(decodebin)->child_bus;
  gst_bus_set_sync_handler(bus, nullptr, nullptr, nullptr);
  gst_bus_set_sync_handler(
      bus,
      [](GstBus* /*bus*/, GstMessage* message, gpointer data) {
        const auto& [bin, listen] = *static_cast<Listener*>(data);
        if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) listen(message);
        GST_BIN_GET_CLASS(bin)->handle_message(bin, message);
        return GST_BUS_DROP;
      },
      new Listener{GST_BIN(decodebin), std::move(handler)},
      [](gpointer data) { delete static_cast<Listener*>(data); });
}

}  // namespace clnn::gst
