#pragma once

#include <filesystem>

#include "tools/clnn/media/playback.h"

namespace clnn::tool {

enum class Fidelity {
  preview,  // 8-bit 4:2:0, which every player takes.
  copy,     // The input's size, depth and chroma, with no visible loss.
};

// Ends the pipeline. It writes every frame upright as H.264, with its time and colour range, and
// the sound. No tag is carried over.
void append_video_writer(Playback& playback, const std::filesystem::path& file, const char* muxer,
                         Fidelity fidelity);

}  // namespace clnn::tool
