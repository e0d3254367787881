#pragma once

#include <span>

#include "engine/models/loaded_model.h"
#include "gst/meta/results.h"
#include "gst/support/ref.h"

// A model's raw outputs, in the terms of upstream's tensor decoders and of applications.

namespace clnn::gst {

// From the side file, else from the family, else the output's name.
std::string tensor_id(const LoadedModel& model, size_t output);

// From GStreamer 1.28, decoders link only to caps that announce their tensors. With older versions,
// or where the tensors have no ids that a decoder could know, these are the same caps.
Ref<GstCaps> with_tensors_announced(GstCaps* caps, const LoadedModel& model);

// A field for each tensor, by its name: a structure with `type`, `dims` and `data`.
OwnedStructure to_structure(std::span<const RawTensor> tensors);

}  // namespace clnn::gst
