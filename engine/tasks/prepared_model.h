#pragma once

#include <optional>

#include "engine/tasks/family.h"

namespace clnn {

// A model that is recognised, and has its family's head, but is not built for a device yet.
struct PreparedModel {
  ModelDescription description;
  Topology topology;  // As FrameModel asks for it.
  bool channels_last = false;
  Decoder decode;
  // If the size of the input follows that of the pictures: the size for others.
  std::function<Size(std::optional<Size> picture)> input_for;
};

// `picture` is the size of the upright pictures that it will get, if that is known. Throws Error,
// with the presets that fit, where the file is ambiguous.
PreparedModel prepare_model(OnnxModel model, const ModelHints& hints = {},
                            std::optional<Size> picture = {});

}  // namespace clnn
