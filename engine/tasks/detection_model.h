#pragma once

#include <string>

#include "engine/graph/topology.h"
#include "engine/onnx/model.h"
#include "engine/tasks/model_description.h"

namespace clnn {

struct DetectionModel {
  ModelDescription description;
  // Takes a picture and a threshold, and gives op::KeepAbove's records.
  Topology topology;
  bool channels_last = false;
};

// Recognises the family, unless `preset` names it, and appends the score filter. Throws Error,
// with the presets that fit, where the file is ambiguous.
DetectionModel prepare_detection_model(const OnnxModel& model, const std::string& preset = {},
                                       const RecipeOverrides& overrides = {});

}  // namespace clnn
