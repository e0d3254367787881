#pragma once

#include <gmock/gmock.h>

#include <cmath>

#include "engine/base/error.h"
#include "engine/graph/reference.h"
#include "engine/models/prepared_model.h"
#include "tests/support/onnx_builder.h"

namespace clnn::test {

constexpr float kNo = -12;  // Logits.
constexpr float kYes = 2;
constexpr float kYesScore = 0.8808F;

// A model whose last layers give fixed values, whatever the picture.
class Planted : public OnnxBuilder {
 public:
  explicit Planted(const Shape& picture = {1, 3, 64, 64})
      : picture_(input("images", picture)), side_(picture) {}

  // All are `usual`, but for those that start at `first`.
  std::string layer(const Shape& shape, float usual, int64_t first = 0,
                    const std::vector<float>& values = {}) {
    std::vector<float> bias(element_count(shape), usual);
    std::ranges::copy(values, bias.begin() + first);
    const int64_t count = std::ssize(bias);
    const std::string mean = node("Flatten", {node("ReduceMean", {picture_})});
    const std::string sums =
        node("Gemm", {mean, reals({1, count}, std::vector<float>(count)), reals({count}, bias)});
    return node("Reshape", {sums, integers(shape)});
  }
  // [1, count, values.size()], with the values in one row.
  std::string rows(int64_t count, float usual, int64_t row, const std::vector<float>& values) {
    return layer({1, count, std::ssize(values)}, usual, row * std::ssize(values), values);
  }
  // A convolution's map for one stride, which is `usual` but for these channels of one cell.
  std::string map(int64_t stride, int64_t channels, float usual, int64_t x = 0, int64_t y = 0,
                  int64_t first = 0, const std::vector<float>& values = {}) {
    const int64_t height = side_[2] / stride;
    const int64_t width = side_[3] / stride;
    std::vector<float> bias(channels * height * width, usual);
    for (int64_t i = 0; i < std::ssize(values); ++i)
      bias[((first + i) * height + y) * width + x] = values[i];
    return node(
        "Add", {conv(picture_, 3, channels, 1, stride), reals({1, channels, height, width}, bias)});
  }
  std::string conv(const std::string& x, int64_t inputs, int64_t outputs, int64_t size,
                   int64_t stride) {
    const Shape shape{outputs, inputs, size, size};
    return node("Conv", {x, reals(shape, std::vector<float>(element_count(shape)))},
                {{"strides", Shape{stride, stride}}, {"auto_pad", std::string("SAME_UPPER")}});
  }
  // Later layers read this instead of the picture.
  std::string& features() { return picture_; }
  std::string sigmoid(const std::string& x) { return node("Sigmoid", {x}); }
  std::string doubled(const std::string& x) { return node("Mul", {x, reals({}, {2})}); }
  std::string rotated(const std::string& x) {
    return node("Transpose", {x}, {{"perm", Shape{0, 2, 1}}});
  }
  std::string join(const std::vector<std::string>& parts, int64_t axis = 2) {
    return node("Concat", parts, {{"axis", axis}});
  }
  void named_output(const std::string& name, const std::string& x, DataType type = DataType::f32) {
    node("Identity", {x});
    model().nodes.back().outputs = {name};
    output(name, type);
  }
  // Nodes that no output needs, which tell how the network was made.
  void attend(bool deformable) {
    const std::string square = layer({1, 1, 2, 2}, 0);
    node("MatMul", {node("Softmax", {square}), square});
    if (deformable) node("GridSample", {square, square});
  }

  Results run(const std::string& expected_preset, const ModelHints& hints = {}) {
    PreparedModel prepared = prepare_model(model(), hints);
    description = prepared.description;
    EXPECT_EQ(description.preset, expected_preset);
    const Topology& topology = prepared.topology;
    std::vector inputs{HostTensor(topology[topology.inputs()[0].node].shape)};
    if (topology.inputs().size() > 1)
      inputs.push_back(HostTensor::of_reals({1}, {description.threshold}));
    Job job;
    for (HostTensor& output : evaluate(topology, inputs)) {
      if (inputs.size() > 1 && job.outputs.empty())
        output = output.cropped({1 + std::lround(output.at(0)), output.shape()[1]});
      job.outputs.push_back(output.to_bytes(topology.outputs()[job.outputs.size()].type));
    }
    return prepared.decode(job, {description.threshold, description.iou_threshold, false, 2});
  }

  Detection one_object(const std::string& expected_preset, int class_index, const Box& box,
                       const ModelHints& hints = {}) {
    const std::vector<Detection> found = run(expected_preset, hints).detections;
    require(found.size() == 1, "{} objects were found", found.size());
    const auto edges = [](const Box& of) {
      return std::vector{of.left, of.top, of.right, of.bottom};
    };
    EXPECT_EQ(found[0].class_index, class_index);
    EXPECT_NEAR(found[0].score, kYesScore, 1e-3);
    EXPECT_THAT(edges(found[0].box), testing::Pointwise(testing::FloatNear(0.01F), edges(box)));
    return found[0];
  }

  ModelDescription description;

 private:
  std::string picture_;
  Shape side_;
};

inline ModelHints with_unit_pixels(ModelHints hints = {}) {
  hints.overrides.std = {255, 255, 255};
  return hints;
}

}  // namespace clnn::test
