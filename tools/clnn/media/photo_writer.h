#pragma once

#include <filesystem>
#include <string_view>

#include "tools/clnn/media/playback.h"

namespace clnn::tool {

// As photo_format_in(), but empty too for an animated GIF and a TIFF with several pages.
std::string_view still_format_in(const std::filesystem::path& file);

// Ends the pipeline. It writes the one frame upright, and with no metadata.
void append_photo_writer(Playback& playback, const std::filesystem::path& file,
                         std::string_view format, bool with_alpha);

}  // namespace clnn::tool
