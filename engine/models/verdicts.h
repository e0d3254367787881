#pragma once

#include "engine/models/loaded_model.h"

// From what a model says about a whole picture to labelled results.

namespace clnn {

// A text that scores under `threshold` is left out. Without `given_name`, they get DL Streamer's.
std::vector<Attribute> attributes_of(const Results& results, const LoadedModel& model,
                                     float threshold, const std::string& given_name);

// The box around some keypoints, of which there is at least one, and their mean confidence.
Detection figure_of(const std::vector<Keypoint>& keypoints);

}  // namespace clnn
