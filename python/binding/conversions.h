#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "clnn/results.hpp"

// Results as the dataclasses of clnn/results.py. Arrays go through the buffer protocol, so the
// modules work with any version of NumPy. Every function needs the GIL.

namespace clnn::python {

namespace py = pybind11;

// Makes clnn::Error arrive as clnn.Error.
void translate_errors();

// A class of clnn.results.
py::object result_type(const char* name);

py::object to_array(const HostTensor& tensor, DataType type);
// Converts the elements as NumPy does.
HostTensor to_tensor(py::handle array);

py::object to_python(const Box& box);
py::object to_python(const Mask& mask);

// Each sets the fields of a dataclass that has been made with its defaults.
void set_findings(py::handle to, const Findings& findings);
void set_shape(py::handle to, const std::optional<RotatedBox>& rotated,
               const std::vector<Keypoint>& keypoints, const Skeleton* skeleton,
               const std::optional<Mask>& mask);

}  // namespace clnn::python
