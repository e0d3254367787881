#include "tests/support/tiny_detectors.h"

#include <algorithm>
#include <array>

namespace clnn::test {
namespace {

constexpr int64_t kGrid = kTinyDetectorSide / kTinyDetectorCell;
constexpr int64_t kCells = kGrid * kGrid;

// How the family's recipe turns red, green and blue from 0 to 1 into the input.
struct Encoding {
  bool bgr = false;
  std::array<float, 3> gain{1, 1, 1};
  std::array<float, 3> shift{0, 0, 0};
};

Encoding encoding_of(DetectorLayout layout) {
  if (layout == DetectorLayout::yolox) return {true, {255, 255, 255}};
  if (layout != DetectorLayout::detr) return {};
  return {false,
          {1 / 0.229F, 1 / 0.224F, 1 / 0.225F},
          {-0.485F / 0.229F, -0.456F / 0.224F, -0.406F / 0.225F}};
}

class Maker {
 public:
  Maker(DetectorLayout layout, int classes)
      : encoding_(encoding_of(layout)),
        classes_(classes),
        picture_(model.input("images", {1, 3, kTinyDetectorSide, kTinyDetectorSide})) {}

  // [1, channels, grid, grid]: `bias` everywhere, plus `gain` x (own colour - other colours) in the
  // first three channels.
  std::string map(int64_t channels, int64_t stride, float gain, float bias) {
    std::vector<float> weights(3 * channels);
    std::vector<float> biases(channels, bias);
    for (int64_t out = 0; out < std::min<int64_t>(channels, 3); ++out) {
      for (int color = 0; color < 3; ++color) {
        const float weight = (color == out ? gain : -gain) / encoding_.gain[color];
        weights[3 * out + (encoding_.bgr ? 2 - color : color)] = weight;
        biases[out] -= weight * encoding_.shift[color];
      }
    }
    const Shape window{stride, stride};
    const std::string means =
        model.node("AveragePool", {picture_}, {{"kernel_shape", window}, {"strides", window}});
    return model.node("Conv", {means, model.reals({channels, 3, 1, 1}, weights),
                               model.reals({channels}, biases)});
  }

  std::string logits(int64_t stride = kTinyDetectorCell) {
    return map(classes_, stride, stride == kTinyDetectorCell ? 10 : 0, -7.8F);
  }
  std::string scores(int64_t stride = kTinyDetectorCell) {
    return model.node("Sigmoid", {logits(stride)});
  }
  std::string flat(const std::string& maps, int64_t channels) {
    return model.node("Reshape", {maps, model.integers({1, channels, -1})});
  }
  std::string join(const std::vector<std::string>& parts, int64_t axis) {
    return model.node("Concat", parts, {{"axis", axis}});
  }
  std::string rotated(const std::string& columns) {
    return model.node("Transpose", {columns}, {{"perm", Shape{0, 2, 1}}});
  }
  std::string filled(int64_t rows, float value) {
    return model.reals({1, rows, kCells}, std::vector(rows * kCells, value));
  }

  // [1, 4, cells]: each cell as centre and size, or as corners, with `unit` for a cell's side.
  std::string boxes(float unit, bool corners = false) {
    std::vector<float> values(4 * kCells, unit);
    for (int64_t cell = 0; cell < kCells; ++cell) {
      const std::array position{cell % kGrid, cell / kGrid};
      for (size_t axis = 0; axis < 2; ++axis) {
        const auto start = static_cast<float>(position[axis]);
        values[axis * kCells + cell] = (start + (corners ? 0 : 0.5F)) * unit;
        if (corners) values[(2 + axis) * kCells + cell] = (start + 1) * unit;
      }
    }
    return model.reals({1, 4, kCells}, values);
  }

  void yolox() {
    std::vector<std::string> levels;
    for (const int64_t stride : {8, 16, 32}) {
      const std::string objectness = model.node("Sigmoid", {map(1, stride, 0, 12)});
      levels.push_back(
          flat(join({map(2, stride, 0, 0.5F), map(2, stride, 0, 0), objectness, scores(stride)}, 1),
               5 + classes_));
    }
    model.output(rotated(join(levels, 2)));
  }

  // The second and third anchors find nothing.
  void yolov5() {
    const std::string anchor =
        join({boxes(kTinyDetectorCell), filled(1, 1), flat(scores(), classes_)}, 1);
    model.output(rotated(join({anchor, filled(5 + classes_, 0), filled(5 + classes_, 0)}, 2)));
  }

  void yolov8() { model.output(join({boxes(kTinyDetectorCell), flat(scores(), classes_)}, 1)); }

  void end_to_end() {
    constexpr int64_t kRows = 20;
    const std::string all = flat(scores(), classes_);
    const std::string best = model.node("ReduceMax", {all}, {{"axes", Shape{1}}});
    const std::string label = model.node(
        "Cast", {model.node("ArgMax", {all}, {{"axis", int64_t{1}}})}, {{"to", int64_t{1}}});
    model.node("TopK", {best, model.integers({kRows})});
    model.model().nodes.back().outputs.emplace_back("top");
    const std::string cells = model.node("Expand", {"top", model.integers({1, 6, kRows})});
    model.output(rotated(model.node("GatherElements",
                                    {join({boxes(kTinyDetectorCell, true), best, label}, 1), cells},
                                    {{"axis", int64_t{2}}})));
  }

  // Each query attends to itself alone.
  void detr() {
    std::vector<float> itself(kCells * kCells, -100);
    for (int64_t cell = 0; cell < kCells; ++cell) itself[cell * (kCells + 1)] = 0;
    const std::string attention = model.node("Softmax", {model.reals({1, kCells, kCells}, itself)});
    model.output(model.node(
        "MatMul", {attention, rotated(join({flat(logits(), classes_), filled(1, 0)}, 1))}));
    model.output(rotated(boxes(1.0F / kGrid)));
  }

  OnnxBuilder model;

 private:
  Encoding encoding_;
  int64_t classes_;
  std::string picture_;
};

}  // namespace

OnnxBuilder tiny_detector(DetectorLayout layout, int classes) {
  Maker maker(layout, classes);
  switch (layout) {
    case DetectorLayout::yolox: maker.yolox(); break;
    case DetectorLayout::yolov5: maker.yolov5(); break;
    case DetectorLayout::yolov8: maker.yolov8(); break;
    case DetectorLayout::end_to_end: maker.end_to_end(); break;
    case DetectorLayout::detr: maker.detr(); break;
  }
  return maker.model;
}

}  // namespace clnn::test
