#pragma once

#include <optional>

#include "engine/models/family.h"
#include "engine/models/input_roles.h"

namespace clnn {

// A model that is recognised, and has its family's head, but is not built for a device yet.
struct PreparedModel {
  ModelDescription description;
  Topology topology;  // As FrameModel asks for it.
  bool channels_last = false;
  Decoder decode;
  // If the size of the input follows that of the pictures: the size for others.
  std::function<Size(std::optional<Size> picture)> input_for;
  // Of a recurrent model. The topology's last outputs are their next values, in this order.
  std::vector<std::string> state_inputs;
};

// `picture` is the size of the upright pictures that it will get, if that is known. Throws Error,
// with what to set, where its family or its pre-processing would have to be guessed.
PreparedModel prepare_model(OnnxModel model, ModelHints hints = {},
                            std::optional<Size> picture = {});

// The presets that the graph's structure allows, for the hints' task if they have one.
std::vector<std::string> fitting_presets(OnnxModel model, const ModelHints& hints = {});

}  // namespace clnn
