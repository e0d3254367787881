#pragma once

#include <fstream>
#include <sstream>
#include <string>

#include "tests/support/scratch_folder.h"

namespace clnn::gst::test {

using clnn::test::ScratchFolder;

inline std::string read_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace clnn::gst::test
