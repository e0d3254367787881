#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "clnn/vision_model.hpp"
#include "gst/files/photo.h"

namespace clnn::tool {

struct SheetRow {
  std::string title;
  std::vector<Results> results;  // For each photo.
  std::vector<std::string> labels;
};

// A PNG with a row for each recipe and a column for each photo, drawn by cloverlay's own rules.
void write_contact_sheet(const std::filesystem::path& file, std::span<const gst::PhotoFrame> photos,
                         std::span<const SheetRow> rows);

// A PNG of small photos in rows, each under its title.
void write_gallery(const std::filesystem::path& file, std::span<const gst::PhotoFrame> photos,
                   std::span<const std::string> titles);

}  // namespace clnn::tool
