#pragma once

#include "clnn/onnx.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

// The parts of ONNX files that only the importer and its tests read. Only model.cpp knows protobuf.

namespace clnn {

// A file that holds one TensorProto, as in ONNX's test data.
OnnxTensor read_onnx_tensor(const std::filesystem::path& path);

// For a TensorProto.DataType. Throws Error for the types that the engine lacks.
DataType data_type_from_onnx(int64_t code);

}  // namespace clnn
