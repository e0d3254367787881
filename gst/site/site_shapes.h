#pragma once

#include "gst/site/yaml_entry.h"

// A camera's layout: a JSON object with the arrays `zones` and `tripwires`, and perhaps `ground`
// and `prompts`. It is what the page can change.

namespace clnn::gst {

// From the camera's keys `zone-file`, `zones`, `tripwires` and `ground`. Throws Error with the
// line.
nlohmann::json read_layout(const std::map<std::string, SiteEntry>& camera);

nlohmann::json layout_of(const CameraSetup& camera);
// Throws Error for a layout that clzones would refuse. Its prompts replace those of the first stage
// that has any.
void set_layout(CameraSetup& camera, const nlohmann::json& layout);

}  // namespace clnn::gst
