#pragma once

#include "gst/site/site.h"

// What users draw and type on the page is kept in the data folder, a file for each camera, with the
// site file's layout of that time. So for each shape, the one of the two that changed later wins.

namespace clnn::gst {

// Throws Error for a file that cannot be read.
void apply_page_edits(Site& site);

// `stated` is the camera as the site file has it. Throws Error, and then the old file stays.
void save_page_edits(const Site& site, const CameraSetup& stated, const nlohmann::json& layout);

// `base` was the stated layout when it was `edited`.
nlohmann::json merge_layouts(const nlohmann::json& base, const nlohmann::json& edited,
                             const nlohmann::json& stated);

}  // namespace clnn::gst
