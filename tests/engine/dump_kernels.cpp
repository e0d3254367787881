// Writes the source of every kernel that the tests run, for other compilers to check:
// dump_kernels FOLDER gives FOLDER/{nvidia,shipped,portable,few_registers}/*.cl.

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/device/disk_cache.h"
#include "tests/engine/kernel_cases.h"
#include "tests/engine/shipped_configurations.h"

namespace clnn::test {
namespace {

void dump(const std::filesystem::path& folder, const std::vector<KernelSource>& sources) {
  std::filesystem::create_directories(folder);
  for (const KernelSource& source : sources) {
    const std::string text = text_of(source).source;
    const std::string name = std::filesystem::path(source.files.back()).stem();
    write_file(folder / fmt::format("{}_{}.cl", name, content_hash(text).substr(0, 8)), text);
  }
}

void dump_all(const std::filesystem::path& folder) {
  Target few_registers = target_for(Tier::portable);
  few_registers.item_registers = Target().item_registers;
  dump(folder / "nvidia", case_sources(target_for(Tier::tensor_cores), true));
  dump(folder / "shipped", shipped_sources());
  for (const bool half : {false, true}) {
    dump(folder / "portable", case_sources(target_for(Tier::portable), half));
    dump(folder / "few_registers", case_sources(few_registers, half));
  }
}

}  // namespace
}  // namespace clnn::test

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  clnn::test::dump_all(argv[1]);
}
