#pragma once

#include <string>
#include <vector>

#include "clnn/graph.hpp"
#include "clnn/model_description.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/onnx/model.h"

// The inputs of a model other than its picture: constants, and recurrent states.

namespace clnn {

struct StateLink {
  std::string input;
  std::string output;
};

// The stated roles, and the states whose names pair them with an output. Throws Error if a stated
// name is not the model's.
InputRoles input_roles(const OnnxModel& model, const InputRoles& stated);

// The port's shape, with `grid` where its height and width are open, and 1 for other open extents.
Shape closed_shape(const OnnxPort& port, Size grid, bool channels_last);

// For a picture of this size. Throws Error unless there is one value, or one for each element.
HostTensor constant_for(const OnnxPort& port, const std::vector<double>& values, Size picture,
                        bool channels_last);

// It must be there.
const Port& port_named(const std::vector<Port>& ports, const std::string& name);

}  // namespace clnn
