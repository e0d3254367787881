#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace clnn::gst {

struct Input {
  std::filesystem::path file;
  std::filesystem::path subfolder;  // Where it lies in the folder that was named.
};

struct Inputs {
  std::vector<Input> files;
  std::vector<std::filesystem::path> left_out;  // Neither videos nor photos.
};

// The named files, and the videos and photos in the named folders at any depth, but for hidden
// ones and the tool's own. Throws Error for a folder that cannot be read or has none.
Inputs find_inputs(std::span<const std::filesystem::path> named,
                   const std::filesystem::path& output_folder);

}  // namespace clnn::gst
