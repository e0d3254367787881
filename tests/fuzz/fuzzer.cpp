// libFuzzer's way into one target. With no argument it lists them.
// Usage: fuzzer TARGET CORPUS_FOLDER [LIBFUZZER_OPTION...]

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/device/disk_cache.h"
#include "tests/fuzz/targets.h"

namespace {

const clnn::test::FuzzTarget* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const auto targets = clnn::test::fuzz_targets();
  const auto found =
      std::ranges::find(targets, *argc > 2 ? (*argv)[1] : "", &clnn::test::FuzzTarget::name);
  if (found == targets.end()) {
    for (const auto& each : targets) fmt::print("{}\n", each.name);
    std::exit(*argc == 1 ? 0 : 2);
  }
  target = &*found;
  (*argv)[1] = (*argv)[0];
  ++*argv;
  --*argc;
  // A file in the folder's place is a finding to run again.
  if (const std::filesystem::path corpus = (*argv)[1]; !std::filesystem::is_regular_file(corpus)) {
    std::filesystem::create_directories(corpus);
    for (const std::string& seed : target->seeds())
      clnn::write_file(corpus / clnn::content_hash(seed), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) try {
  target->read({bytes, size});
  return 0;
} catch (const clnn::Error&) {
  return 0;
}
