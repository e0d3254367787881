#pragma once

#include <string>
#include <utility>
#include <vector>

#include "engine/onnx/model.h"

namespace clnn::tool {

// Splits NAME=VALUE, and finds that input. The name may be left out if the model has only one.
std::pair<const OnnxPort&, std::string> split_assignment(const OnnxModel& model,
                                                         const std::string& text);

// The shapes that the user gave as NAME=1x3x640x640. Other dynamic extents become 1 for the batch,
// else 640.
InputBindings input_shapes(const OnnxModel& model, const std::vector<std::string>& assignments);

// The graph with those shapes. Of a model that takes words, it is what runs for each picture.
Topology network_of(const OnnxModel& model, const std::filesystem::path& path,
                    const std::vector<std::string>& assignments);

// The whole numbers in the text, whatever separates them.
Shape parse_extents(const std::string& text);

}  // namespace clnn::tool
