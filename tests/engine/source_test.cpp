// Checks on the source itself.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <regex>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/device/hidden_ptx.h"
#include "engine/onnx/node_context.h"
#include "tests/engine/kernel_cases.h"
#include "tests/support/scratch_folder.h"

namespace clnn::test {
namespace {

namespace fs = std::filesystem;

TEST(PortableKernels, AreValidGlslEs) {
  if (std::system("command -v glslangValidator >/dev/null") != 0)
    GTEST_SKIP() << "needs glslangValidator";
  std::vector<KernelSource> sources = case_sources(facts_of(Tier::gles), false);
  std::ranges::move(case_sources(facts_of(Tier::least_gles), true), std::back_inserter(sources));
  const ScratchFolder folder;
  for (const KernelSource& source : sources) {
    const std::string text = text_of(source).source;
    const std::string kernel = fs::path(source.files.back()).stem();
    write_file(folder / fmt::format("{}_{}.comp", kernel, std::hash<std::string>()(text)), text);
  }
  const std::string command = fmt::format("cd '{}' && glslangValidator *.comp >log", folder / "");
  EXPECT_EQ(std::system(command.c_str()), 0) << read_file(folder / "log");
}

TEST(HiddenPtx, IsRevealedForTheWiderTarget) {
  const std::string ptx =
      ".target sm_90, x\n.entry run()\n{\n//sm_90a .minnctapersm 2\n//sm_90a wgmma;\n// note\n}";
  EXPECT_TRUE(hides_instructions(ptx));
  EXPECT_EQ(std::regex_replace(reveal_instructions(ptx), std::regex("\n +"), "\n"),
            ".target sm_90a, x\n.entry run()\n.minnctapersm 2\n{\n\nwgmma;\n// note\n}");
  EXPECT_THROW(reveal_instructions("not PTX"), Error);
}

std::string operator_table() {
  std::string table = "| Kind | Operators |\n|---|---|\n";
  for (const auto& [kind, lowerings] :
       {std::pair("Arithmetic", arithmetic_lowerings()), std::pair("Windows", filter_lowerings()),
        std::pair("Matrices", matrix_lowerings()), std::pair("Reductions", reduction_lowerings()),
        std::pair("Sampling", sampling_lowerings()), std::pair("Shapes", shape_lowerings()),
        std::pair("Suppression", suppression_lowerings()),
        std::pair("Quantised", quantized_lowerings()), std::pair("Fused", fused_lowerings()),
        std::pair("Early", early_lowerings())}) {
    std::string names;
    for (const auto& entry : lowerings) names += (names.empty() ? "" : ", ") + entry.first;
    table += fmt::format("| {} | {} |\n", kind, names);
  }
  return table;
}

class SourceTree : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("CLNN_SOURCE_DIR");
    if (folder == nullptr) GTEST_SKIP() << "needs the source tree in CLNN_SOURCE_DIR";
    root_ = folder;
  }

  fs::path root_;
};

TEST_F(SourceTree, EachFolderIncludesOnlyThoseBelowIt) {
  const std::map<std::string, std::string> allowed{
      {"base", "base"},
      {"graph", "base|graph"},
      {"onnx", "base|graph|onnx"},
      {"passes", "base|graph|passes"},
      {"device", "base|device"},
      {"vision", "vision"},
      {"tracking", "vision|tracking"},
      {"library", "base|graph|passes|device|library"},
      {"runtime", "base|graph|passes|device|library|vision|runtime"},
      {"tasks", "base|graph|onnx|passes|device|library|vision|runtime|tasks"},
  };
  const std::regex include(R"(#include ["<](engine/(\w+)/|gst/|va_interop/|tools/))");
  for (const auto& [folder, below] : allowed) {
    for (const auto& entry : fs::recursive_directory_iterator(root_ / "engine" / folder)) {
      if (!entry.is_regular_file()) continue;
      const std::string text = read_file(entry.path());
      for (std::sregex_iterator match(text.begin(), text.end(), include), end; match != end;
           ++match) {
        EXPECT_TRUE(std::regex_match((*match)[2].str(), std::regex(below)))
            << entry.path() << ": " << match->str();
      }
    }
  }
}

TEST_F(SourceTree, TheDocsListTheOperatorsOfTheCode) {
  const std::string table = operator_table();
  EXPECT_NE(read_file(root_ / "docs/operators.md").find("\n\n" + table + "\n"), std::string::npos)
      << "docs/operators.md must hold this table:\n"
      << table;
}

}  // namespace
}  // namespace clnn::test
