#pragma once

#include "tools/clnn/media/playback.h"

namespace clnn::tool {

// Links `sound`, which gives `caps`, to a new pad of the muxer. AAC, MP3 and AC-3 are copied, and
// the rest is encoded as AAC.
void add_sound_track(Playback& playback, GstCaps* caps, GstElement* sound, GstElement* muxer);

}  // namespace clnn::tool
