#include "tools/clnn/media/sound_track.h"

#include <gst/audio/audio.h>

#include <algorithm>

#include "gst/files/rewrite_caps.h"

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

// AAC must know where each channel is.
void position_channels(GstCaps* caps) {
  GstAudioInfo info;
  if (!gst_audio_info_from_caps(&info, caps) || !GST_AUDIO_INFO_IS_UNPOSITIONED(&info)) return;
  gst_caps_set_simple(caps, "channel-mask", GST_TYPE_BITMASK,
                      gst_audio_channel_get_fallback_mask(info.channels), nullptr);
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
  const auto refuse =
      +[](GstElement* /*decoder*/, GstPad* /*pad*/, GstCaps* format, Playback* owner) {
        owner->post_error(fmt::format("its sound cannot be kept, as no installed plugin decodes {}",
                                      gst_structure_get_name(gst_caps_get_structure(format, 0))));
      };
  g_signal_connect(chain[0], "unknown-type", G_CALLBACK(refuse), &playback);
  gst::rewrite_caps(chain[1], "sink", position_channels);
  gst_element_link_many(chain[1], chain[2], chain[3], nullptr);
  return chain;
}

void add_track(Playback& playback, GstCaps* caps, GstElement* sound, GstElement* muxer) {
  const char* parser = parser_for(caps);
  const Chain chain = parser ? Chain{playback.add(parser)} : add_transcoder(playback, caps);
  playback.drop_tags_after(chain.back());
  require(
      gst_element_link_pads_full(sound, "src", chain.front(), "sink", GST_PAD_LINK_CHECK_NOTHING) &&
          gst_element_link_pads(chain.back(), "src", muxer, "audio_%u"),
      "its sound cannot be kept, as a track begins in the middle of the file");
  std::for_each(chain.rbegin(), chain.rend(), gst_element_sync_state_with_parent);
}

// Stops a queue's output until it is released.
class Block {
 public:
  Block(GstElement* queue, GstPadProbeType data)
      : pad_(adopt(gst_element_get_static_pad(queue, "src"))),
        id_(gst_pad_add_probe(
            pad_.get(), static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BLOCK | data),
            [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_OK; }, nullptr,
            nullptr)) {}

  void release() const { gst_pad_remove_probe(pad_.get(), id_); }

 private:
  gst::Ref<GstPad> pad_;
  gulong id_;
};

// A track with no sound makes an MP4 file unreadable, and a muxer that has begun takes no new
// track. So all streams wait in their queues until each has had sound or has ended.
class Tracks {
 public:
  Tracks(Playback& playback, GstElement* video, GstElement* muxer)
      : playback_(playback), video_(video), muxer_(muxer) {}

  // All streams are announced before any flows.
  void announce(GstCaps* caps, GstElement* queue) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back({gst::share(caps), queue, Block(queue, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM),
                        Block(video_, GST_PAD_PROBE_TYPE_BUFFER)});
    playback_.probe(queue, "sink", GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
                    [this, queue](const Passing& data) { return observe(queue, data); });
  }

 private:
  struct Stream {
    gst::Ref<GstCaps> caps;
    GstElement* queue;
    Block sound;
    Block video;
    std::optional<bool> has_sound;
  };

  GstPadProbeReturn observe(GstElement* queue, const Passing& data) {
    const bool is_event = GST_IS_EVENT(data.probe->data);
    // A parser would answer it with a guess of the format.
    if (is_event && GST_EVENT_TYPE(data.probe->data) == GST_EVENT_GAP) return GST_PAD_PROBE_DROP;
    if (is_event ? GST_EVENT_TYPE(data.probe->data) != GST_EVENT_EOS
                 : GST_BUFFER_FLAG_IS_SET(data.probe->data, GST_BUFFER_FLAG_HEADER)) {
      return GST_PAD_PROBE_OK;
    }
    const std::lock_guard lock(mutex_);
    for (Stream& stream : waiting_) {
      if (stream.queue == queue && !stream.has_sound) stream.has_sound = !is_event;
    }
    if (std::ranges::all_of(waiting_,
                            [](const Stream& each) { return each.has_sound.has_value(); }))
      start(std::exchange(waiting_, {}));
    return GST_PAD_PROBE_REMOVE;
  }

  void start(const std::vector<Stream>& streams) {
    for (const Stream& stream : streams) {
      if (!*stream.has_sound) continue;
      add_track(playback_, stream.caps.get(), stream.queue, muxer_);
      stream.sound.release();
    }
    for (const Stream& stream : streams) stream.video.release();
  }

  Playback& playback_;
  GstElement* video_;
  GstElement* muxer_;
  std::mutex mutex_;
  std::vector<Stream> waiting_;
};

}  // namespace

void keep_sound(Playback& playback, GstElement* video, GstElement* muxer) {
  playback.on_sound([tracks = std::make_shared<Tracks>(playback, video, muxer)](
                        GstCaps* caps, GstElement* queue) { tracks->announce(caps, queue); });
}

}  // namespace clnn::tool
