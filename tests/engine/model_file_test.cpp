#include <gmock/gmock.h>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/onnx/import.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tiny_detectors.h"

namespace clnn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ModelFiles, AreNamedForWhatTheyAre) {
  const ScratchFolder folder;
  const auto path = folder.path() / "model.onnx";
  EXPECT_THAT([&] { read_onnx_model(path); }, ThrowsMessage<Error>(HasSubstr("does not exist")));
  for (const auto& [bytes, cause] :
       {std::pair("", "empty"),
        std::pair("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        std::pair("PK\x03\x04", "PyTorch"), std::pair("\n<!DOCTYPE html>", "web page"),
        std::pair("hello", "not an ONNX file")}) {
    write_file(path, bytes);
    EXPECT_THAT([&] { read_onnx_model(path); },
                ThrowsMessage<Error>(AllOf(HasSubstr(path.string()), HasSubstr(cause))));
  }
}

TEST(ModelFiles, ThatAreCutAnywhereAreRefused) {
  const ScratchFolder folder;
  const auto path = folder.path() / "model.onnx";
  tiny_detector(DetectorLayout::yolox, 3).save(path);
  const std::string whole = read_file(path);
  for (size_t size = whole.size() - 1; size > 0 && size < whole.size(); size -= 5) {
    write_file(path, whole.substr(0, size));
    ASSERT_THAT([&] { read_onnx_model(path); }, ThrowsMessage<Error>(HasSubstr("truncated")))
        << size;
  }
}

TEST(Import, ReportsAllUnsupportedOperatorsAtOnce) {
  OnnxBuilder model;
  model.output(
      model.node("Fancy", {model.node("Plain", {model.node("Fancy", {model.input("x", {1})})})}));
  EXPECT_THAT([&] { import_onnx(model.model()); },
              ThrowsMessage<Error>(AllOf(HasSubstr("Fancy (node \"node0\" and 1 more)"),
                                         HasSubstr("Plain (node \"node1\")"))));
}

TEST(Import, NamesTheNodeWhoseShapesDoNotFit) {
  OnnxBuilder model;
  model.output(model.node("Add", {model.input("a", {2, 3}), model.input("b", {4})}));
  EXPECT_THAT([&] { import_onnx(model.model()); },
              ThrowsMessage<Error>(AllOf(HasSubstr("\"node0\" (Add)"), HasSubstr("2x3 and 4"))));
}

}  // namespace
}  // namespace clnn::test
