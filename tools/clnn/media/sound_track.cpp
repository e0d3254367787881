#include "tools/clnn/media/sound_track.h"

#include <algorithm>

namespace clnn::tool {
namespace {

using gst::adopt;
using Chain = std::vector<GstElement*>;

constexpr int kAacBitsASecondAChannel = 96'000;

// Formats that every muxer takes once they are parsed. mp4mux 1.22 would lose the start of Opus.
constexpr std::pair<const char*, const char*> kParsers[] = {
    {"audio/mpeg,mpegversion=1", "mpegaudioparse"},
    {"audio/mpeg,mpegversion={2,4},stream-format={raw,adts}", "aacparse"},
    {"audio/x-ac3", "ac3parse"}};

const char* parser_for(GstCaps* caps) {
  for (const auto& [format, parser] : kParsers) {
    if (gst_caps_can_intersect(caps, adopt(gst_caps_from_string(format)).get())) return parser;
  }
  return nullptr;
}

Chain add_transcoder(Playback& playback, GstCaps* caps) {
  const bool has_libav = static_cast<bool>(adopt(gst_element_factory_find("avenc_aac")));
  Chain chain{playback.add("decodebin"), playback.add("audioconvert"),
              playback.add("audioresample"), playback.add(has_libav ? "avenc_aac" : "voaacenc")};
  int channels = 2;
  gst_structure_get_int(gst_caps_get_structure(caps, 0), "channels", &channels);
  set(chain.back(), "bitrate", fmt::format("{}", kAacBitsASecondAChannel * channels));
  set(chain.back(), "perfect-timestamp", "true");
  const auto link = +[](GstElement* decoder, GstPad* /*pad*/, GstElement* next) {
    gst_element_link(decoder, next);
  };
  g_signal_connect(chain[0], "pad-added", G_CALLBACK(link), chain[1]);
  gst_element_link_many(chain[1], chain[2], chain[3], nullptr);
  return chain;
}

}  // namespace

void add_sound_track(Playback& playback, GstCaps* caps, GstElement* sound, GstElement* muxer) {
  const char* parser = parser_for(caps);
  const Chain chain = parser ? Chain{playback.add(parser)} : add_transcoder(playback, caps);
  playback.drop_tags_after(chain.back());
  require(gst_element_link(sound, chain.front()) &&
              gst_element_link_pads(chain.back(), "src", muxer, "audio_%u"),
          "its sound cannot be kept, as a track begins in the middle of the file");
  std::for_each(chain.rbegin(), chain.rend(), gst_element_sync_state_with_parent);
}

}  // namespace clnn::tool
