// Writes the source of every kernel that the tests run, for other compilers to check:
// dump_kernels FOLDER gives FOLDER/portable/*.cl and FOLDER/nvidia/*.cl.

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/device/disk_cache.h"
#include "tests/engine/kernel_cases.h"

int main(int argc, char** argv) {
  using namespace clnn;
  if (argc != 2) return 2;
  for (const auto& [tier, half] :
       {std::pair(test::Tier::portable, false), std::pair(test::Tier::portable, true),
        std::pair(test::Tier::tensor_cores, true)}) {
    const auto folder =
        std::filesystem::path(argv[1]) / (tier == test::Tier::portable ? "portable" : "nvidia");
    std::filesystem::create_directories(folder);
    for (const KernelSource& source : test::case_sources(tier, half)) {
      const std::string text = text_of(source).source;
      const std::string name = std::filesystem::path(source.files.back()).stem();
      write_file(folder / fmt::format("{}_{}.cl", name, content_hash(text).substr(0, 8)), text);
    }
  }
}
