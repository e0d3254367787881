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
  std::vector<KernelSource> sources = case_sources(target_for(Tier::gles), false);
  std::ranges::move(case_sources(target_for(Tier::least_gles), true), std::back_inserter(sources));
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

// Each of the project's own headers that a file in `folder` includes must match `allowed`.
void expect_includes(const fs::path& folder, const std::string& allowed) {
  const std::regex include(
      R"(#include ["]((clnn|engine|gst|kernels|python|tests|tools|va_interop)/[^"]*))");
  const std::regex pattern(allowed);
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const std::string text = read_file(entry.path());
    for (std::sregex_iterator match(text.begin(), text.end(), include), end; match != end; ++match)
      EXPECT_TRUE(std::regex_match((*match)[1].str(), pattern))
          << entry.path() << ": " << match->str();
  }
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

TEST_F(SourceTree, EachEngineFolderIncludesOnlyThoseBelowIt) {
  const std::string planning = "base|graph|passes|device|dispatch";
  const std::string running = planning + "|compiler|runtime";
  const std::map<std::string, std::string> allowed{
      {"base", "base"},
      {"graph", "base|graph"},
      {"onnx", "base|graph|onnx"},
      {"passes", "base|graph|passes"},
      {"device", "base|device"},
      {"vision", "vision"},
      {"tracking", "vision|tracking"},
      {"dispatch", planning},
      {"compiler", planning + "|compiler"},
      {"runtime", running},
      {"stream", running + "|vision|stream"},
      {"models", running + "|onnx|vision|stream|models"},
      {"c_api", running + "|onnx|c_api"},
  };
  for (const auto& entry : fs::directory_iterator(root_ / "engine")) {
    if (!entry.is_directory()) continue;
    const std::string name = entry.path().filename();
    ASSERT_TRUE(allowed.contains(name)) << name << " has no place in the order";
    expect_includes(entry.path(), "clnn/\\w+\\.\\w+|kernels/.*|engine/onnx\\.pb\\.h|engine/(" +
                                      allowed.at(name) + ")/.*");
  }
}

TEST_F(SourceTree, EachGstFolderIncludesOnlyThoseBelowIt) {
  std::string below;
  ptrdiff_t folders = 0;
  for (const char* name :
       {"support", "video", "meta", "memory", "base", "files", "overlay", "publish", "record",
        "source", "zones", "infer", "store", "index", "elements", "site", "plugin"}) {
    below += fmt::format("|gst/{}/.*", name);
    expect_includes(root_ / "gst" / name, "(clnn|engine|kernels|va_interop)/.*" + below);
    ++folders;
  }
  EXPECT_EQ(std::ranges::count_if(fs::directory_iterator(root_ / "gst"),
                                  [](const auto& entry) { return entry.is_directory(); }),
            folders);
}

TEST_F(SourceTree, PublicHeadersIncludeNoPrivateOne) {
  expect_includes(root_ / "include", "clnn/.*|gst/meta/results\\.h");
}

TEST_F(SourceTree, TheDocsListTheOperatorsOfTheCode) {
  const std::string table = operator_table();
  EXPECT_NE(read_file(root_ / "docs/operators.md").find("\n\n" + table + "\n"), std::string::npos)
      << "docs/operators.md must hold this table:\n"
      << table;
}

}  // namespace
}  // namespace clnn::test
