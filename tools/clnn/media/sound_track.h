#pragma once

#include "tools/clnn/media/playback.h"

namespace clnn::tool {

// Gives the muxer a track for each audio stream that has any sound. AAC, MP3 and AC-3 are copied,
// and the rest is encoded as AAC. `video` is the queue without limits that feeds the muxer.
void keep_sound(Playback& playback, GstElement* video, GstElement* muxer);

}  // namespace clnn::tool
