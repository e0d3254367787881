#pragma once

#include <filesystem>

#include "engine/base/data_type.h"
#include "engine/base/shape.h"

// NumPy's .npy files, of little-endian numbers in either order of axes.

namespace clnn::tool {

HostTensor read_npy(const std::filesystem::path& path);
void write_npy(const std::filesystem::path& path, const HostTensor& tensor, DataType type);

}  // namespace clnn::tool
