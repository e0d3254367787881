#pragma once

#include <filesystem>

#include "tools/clnn/media/encoder_input.h"

namespace clnn::tool {

// Ends the pipeline. It writes every frame upright as H.264, with its time and colour range, and
// the sound. No tag is carried over.
void append_video_writer(Playback& playback, const std::filesystem::path& file, const char* muxer,
                         Fidelity fidelity);

}  // namespace clnn::tool
