#pragma once

#include "tools/clnn/media/playback.h"

namespace clnn::tool {

enum class Fidelity {
  preview,  // 8-bit 4:2:0, which every player takes.
  copy,     // The input's size, depth and chroma, with no visible loss.
};

// Turns frames of any format and size into upright ones of one size that x264enc takes, in their
// own colour range.
void append_encoder_input(Playback& playback, Fidelity fidelity);

}  // namespace clnn::tool
