#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace clnn::test {

// The folder of real models and clips: $CLNN_SHARED_DATA, which Meson sets to ../shared beside the
// checkout. Empty if there is none.
inline std::filesystem::path shared_data() {
  const char* folder = std::getenv("CLNN_SHARED_DATA");
  return folder != nullptr && std::filesystem::is_directory(folder) ? folder : "";
}

}  // namespace clnn::test

// Declares `name` as the path of a file in the shared data, or skips the test.
#define SHARED_FILE_OR_SKIP(name, relative)                                  \
  const std::filesystem::path name = clnn::test::shared_data() / (relative); \
  if (clnn::test::shared_data().empty() || !std::filesystem::exists(name))   \
  GTEST_SKIP() << "needs " << (relative) << " from ../shared"
