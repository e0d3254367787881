#pragma once

#include "gst/site/yaml_entry.h"

// The sections of a site file that hold an element's properties. All throw Error with the line.

namespace clnn::gst {

// The value as the element takes it, once its type and range are checked.
Setting read_setting(const std::string& element, const std::string& property,
                     const SiteEntry& value);

// Puts the section's properties over those of the stage. For an element with a model, the section
// may be just that model's path.
void read_section(const SiteEntry& section, Stage& stage);

// Whether the element follows a change of it at once, with the same result as after a restart.
bool changes_while_playing(const std::string& element, const std::string& property);

}  // namespace clnn::gst
