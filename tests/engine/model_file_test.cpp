#include <gmock/gmock.h>

#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/graph/reference.h"
#include "engine/onnx/external_data.h"
#include "engine/onnx/import_for_values.h"
#include "engine/onnx/model.h"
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
        std::pair("\xEF\xBB\xBFversion https://git-lfs.github.com/spec/v1\r\n", "git lfs pull"),
        std::pair("\x80\x04\x95", "PyTorch"), std::pair("\x1F\x8B\x08", "unpack"),
        std::pair("\x89HDF\r\n", "Keras"), std::pair("<?xml version", "XML"),
        std::pair("Entry not found\nmore", "starts with: Entry not found"),
        std::pair("\x01\x02", "not an ONNX file")}) {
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

auto refused_with(const std::string& cause) { return ThrowsMessage<Error>(HasSubstr(cause)); }

TEST(ModelFiles, PastALimitAreRefusedWithIt) {
  const ScratchFolder folder;
  const std::string path = folder.write("model.onnx", "\x08\x08");
  std::filesystem::resize_file(path, uintmax_t{3} << 30);  // It takes no room.
  EXPECT_THAT([&] { read_onnx_model(path); }, refused_with("2 GiB"));

  OnnxBuilder model;
  model.model().nodes.resize(50'001);
  model.save(path);
  EXPECT_THAT([&] { read_onnx_model(path); }, refused_with("50001 nodes, and the limit is 50000"));
}

TEST(ModelFiles, RunWithTheirNodesInAnyOrder) {
  OnnxBuilder model;
  const std::string x = model.input("x", {2});
  model.output(model.node("Sub", {model.node("Relu", {model.node("Neg", {x})}), x}));
  std::ranges::reverse(model.model().nodes);
  const ScratchFolder folder;
  model.save(folder / "model.onnx");
  const Topology topology = import_onnx(read_onnx_model(folder / "model.onnx"));
  EXPECT_EQ(evaluate(topology, {HostTensor::of_reals({2}, {-2, 3})}).at(0).reals(),
            (std::vector<float>{4, -3}));

  model.model().nodes.back().inputs = {"node2"};
  model.save(folder / "model.onnx");
  EXPECT_THAT([&] { read_onnx_model(folder / "model.onnx"); }, refused_with("cycle"));
}

TEST(ModelFiles, WithAValueOfTwoMeaningsOrSparseWeightsAreRefused) {
  OnnxBuilder model;
  model.output(model.node("Relu", {model.input("x", {2})}));
  const ScratchFolder folder;
  const std::string path = folder / "model.onnx";
  model.save(path);
  // Protobuf merges this second graph, of one empty sparse initializer, into the first.
  write_file(path, read_file(path) + std::string("\x3A\x02\x7A\x00", 4));
  EXPECT_THAT([&] { read_onnx_model(path); }, refused_with("sparse weights"));

  model.model().nodes.push_back({"again", "Neg", {"x"}, {"node0"}});
  model.save(path);
  EXPECT_THAT([&] { read_onnx_model(path); }, refused_with("\"node0\" and \"again\" both produce"));
}

TEST(ExternalWeights, ComeOnlyFromTheModelsFolder) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  for (const char* name : {"own/deeper", "store", "snapshot"})
    fs::create_directories(folder / name);
  std::string model = folder.write("own/model.onnx", "");
  const auto read = [&](const std::string& location, const char* offset = "2") {
    return read_external_data(model, {{"location", location}, {"offset", offset}}, 4);
  };
  folder.write("own/deeper/weights", "..good");
  EXPECT_EQ(read("deeper/weights"), "good");
  EXPECT_THAT([&] { read("deeper/weights", "3"); }, refused_with("truncated"));
  EXPECT_THAT([&] { read("deeper/weights", "-1"); }, refused_with("no number"));
  folder.write("own/pointer", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT([&] { read("pointer"); }, refused_with("\"pointer\": it is a Git LFS pointer"));

  const std::string other = folder.write("store/weights", "..else");
  fs::create_symlink(other, folder / "own/link");
  fs::create_directory_symlink(folder / "store", folder / "own/linked");
  for (const std::string& location :
       std::vector<std::string>{other, "deeper/../../store/weights", "link", "linked/weights"})
    EXPECT_THAT([&] { read(location); }, refused_with("outside")) << location;

  // As a download cache lays a model out.
  model = folder / "snapshot/model.onnx";
  fs::create_symlink(folder.write("store/model", ""), model);
  fs::create_symlink(other, folder / "snapshot/data");
  EXPECT_EQ(read("data"), "else");
}

TEST(Import, RefusesToComputeHugeConstantsBeforeItStarts) {
  const auto expect_refusal = [](const std::string& type, auto make_inputs) {
    OnnxBuilder model;
    model.output(model.node(type, make_inputs(model)));
    EXPECT_THAT([&] { import_onnx(model.model()); }, refused_with("limit")) << type;
  };
  expect_refusal("ConstantOfShape",
                 [](OnnxBuilder& model) { return std::vector{model.integers({40'000, 40'000})}; });
  expect_refusal("Range", [](OnnxBuilder& model) {
    return std::vector{model.integers({0}), model.integers({2'000'000'000}), model.integers({1})};
  });
  expect_refusal("MatMul", [](OnnxBuilder& model) {
    return std::vector(2, model.node("ConstantOfShape", {model.integers({1500, 1500})}));
  });
  expect_refusal("Relu", [](OnnxBuilder& model) {
    return std::vector{model.input("x", {1, 3, 30'000, 30'000})};
  });
}

TEST(Import, CutsTheWeightsOfARecurrentLayerOutOnce) {
  OnnxBuilder model;
  const std::string weights = model.reals({2, 32, 8}, std::vector(512, 0.1F));
  model.output(model.node("LSTM", {model.input("x", {50, 1, 8}), weights, weights},
                          {{"direction", "bidirectional"}}));
  const Topology topology = import_onnx(model.model());
  std::set<NodeId> matrices;
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (is<op::Dense>(topology[id].op)) matrices.insert(topology[id].inputs[1]);
  }
  EXPECT_EQ(matrices.size(), 4U);
}

TEST(Import, ForValuesMakesOnlyTheInputsConstantThatMustBe) {
  OnnxBuilder model;
  const std::string x = model.input("x", {2, 3});
  model.output(model.node("Reshape", {x, model.input("shape", {1}, DataType::i64)}));
  const Topology topology = import_for_values(
      model.model(), {{"x", HostTensor({2, 3})}, {"shape", HostTensor::of_integers({1}, {6})}});
  ASSERT_EQ(topology.inputs().size(), 1U);
  EXPECT_EQ(topology[topology.outputs()[0].node].shape, Shape{6});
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
