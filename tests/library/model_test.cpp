// A picture in, results out, through the public headers alone.

#include "clnn/model.hpp"

#include <gmock/gmock.h>

#include <future>

#include "clnn/clnn.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tiny_detectors.h"

namespace clnn::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int kSide = kTinyDetectorSide;
constexpr int kCell = kTinyDetectorCell;

// Black, with full brightness in one channel of the cell at (column, 2).
class Painted {
 public:
  Painted(Picture layout, int column, int channel, ptrdiff_t origin = 0) : picture_(layout) {
    for (int y = 2 * kCell; y < 3 * kCell; ++y) {
      for (int x = column * kCell; x < (column + 1) * kCell; ++x)
        bytes_.at(origin + y * layout.row_stride + x * layout.pixel_stride +
                  channel * layout.channel_stride) = 255;
    }
    picture_.pixels = &bytes_.at(origin);
    picture_.width = picture_.height = kSide;
  }
  explicit Painted(int column = 5)
      : Painted({.row_stride = 3 * kSide, .pixel_stride = 3, .channel_stride = 1}, column, 0) {}

  const Picture& picture() const { return picture_; }
  clnn_picture for_c() const { return {picture_.pixels, kSide, kSide}; }

 private:
  std::vector<uint8_t> bytes_ = std::vector<uint8_t>(size_t{5} * kSide * kSide);
  Picture picture_;
};

void expect_red_cell(const Prediction& found, int column) {
  ASSERT_EQ(found.objects.size(), 1U);
  EXPECT_EQ(found.objects[0].label, "red");
  EXPECT_NEAR(found.objects[0].box.left, column * kCell, 0.1);
  EXPECT_NEAR(found.objects[0].box.bottom, 3 * kCell, 0.1);
}

class OneLine : public testing::Test {
 protected:
  OneLine() { tiny_detector(DetectorLayout::yolov8, 3).save(path_); }

  Model open() const { return Model(path_, {.labels = {"red", "green", "blue"}}); }

  ScratchFolder folder_;
  std::string path_ = folder_ / "model.onnx";
};

TEST_F(OneLine, TakesAnyStrides) {
  const Model model = open();
  const Painted packed;
  expect_red_cell(model({packed.picture().pixels, kSide, kSide}), 5);
  constexpr ptrdiff_t kRow = 3 * kSide;
  const Painted layouts[] = {
      {{.row_stride = kRow + 7, .pixel_stride = 3, .channel_stride = 1}, 5, 0, 1},
      {{.format = PictureFormat::bgra,
        .row_stride = ptrdiff_t{4} * kSide,
        .pixel_stride = 4,
        .channel_stride = 1},
       5,
       2},
      // Planar, transposed, bottom-up, mirrored, and with its channels reversed.
      {{.row_stride = kSide, .pixel_stride = 1, .channel_stride = ptrdiff_t{kSide} * kSide}, 5, 0},
      {{.row_stride = 3, .pixel_stride = kRow, .channel_stride = 1}, 5, 0},
      {{.row_stride = -kRow, .pixel_stride = 3, .channel_stride = 1}, 5, 0, kRow * (kSide - 1)},
      {{.row_stride = kRow, .pixel_stride = -3, .channel_stride = 1}, 5, 0, kRow - 3},
      {{.row_stride = kRow, .pixel_stride = 3, .channel_stride = -1}, 5, 0, 2}};
  for (const Painted& each : layouts) {
    SCOPED_TRACE(&each - layouts);
    expect_red_cell(model(each.picture()), 5);
  }
}

TEST_F(OneLine, ARegionsResultsAreInPixelsOfTheWhole) {
  const Model model = open();
  std::vector<uint8_t> pixels(size_t{3} * 2 * kSide * kSide);
  for (int y = 2 * kCell; y < 3 * kCell; ++y) {
    for (int x = kSide; x < kSide + kCell; ++x) pixels[3 * (y * 2 * kSide + x)] = 255;
  }
  Picture picture{.pixels = pixels.data(), .width = 2 * kSide, .height = kSide};
  picture.region = Rect{kSide, 0, kSide, kSide};
  expect_red_cell(model(picture), kSide / kCell);
  picture.region = Rect{0, 0, kSide, kSide};
  EXPECT_TRUE(model(picture).objects.empty());
}

TEST_F(OneLine, BatchesAndThreadsKeepEachPicturesResult) {
  const Model model = open();
  std::vector<Painted> painted;
  std::vector<Picture> pictures;
  std::vector<PendingPrediction> pending;
  std::vector<std::future<Prediction>> threads;
  for (int column = 0; column < 13; ++column) {
    const Picture picture = pictures.emplace_back(painted.emplace_back(column).picture());
    pending.push_back(model.submit(picture));
    threads.push_back(std::async(std::launch::async, [&model, picture] { return model(picture); }));
  }
  const std::vector<Prediction> batch = model.run_batch(pictures);
  for (int column = 0; column < 13; ++column) {
    expect_red_cell(batch.at(column), column);
    expect_red_cell(pending[column].get(), column);
    expect_red_cell(threads[column].get(), column);
  }
}

TEST_F(OneLine, APendingPictureOutlivesItsModel) {
  const Painted painted;
  const PendingPrediction pending = open().submit(painted.picture());
  expect_red_cell(pending.get(), 5);
}

TEST_F(OneLine, MistakesAreNamed) {
  EXPECT_THAT([&] { Model(folder_ / "missing.onnx"); },
              ThrowsMessage<Error>(HasSubstr("missing.onnx")));
  EXPECT_THAT([&] { Model(path_, {.labels = {"red", "green", "blue"}, .classes = "gren"}); },
              ThrowsMessage<Error>(HasSubstr("green")));
  const Model model = open();
  const Painted painted;
  EXPECT_THROW(model({nullptr, kSide, kSide}), Error);
  EXPECT_THROW(model({painted.picture().pixels, 0, kSide}), Error);
  EXPECT_THROW(model({.pixels = painted.picture().pixels,
                      .width = kSide,
                      .height = kSide,
                      .region = Rect{kSide, 0, 8, 8}}),
               Error);
  expect_red_cell(model(painted.picture()), 5);
}

TEST_F(OneLine, InC) {
  const char* const labels[] = {"red", "green", "blue", nullptr};
  const clnn_model_options options{.labels = labels};
  clnn_model* model = nullptr;
  ASSERT_EQ(clnn_model_open(path_.c_str(), &options, &model), CLNN_OK);
  const Painted painted[] = {Painted(0), Painted(1), Painted(2)};
  const clnn_picture pictures[] = {painted[0].for_c(), painted[1].for_c(), painted[2].for_c()};
  clnn_result* results[3] = {};
  ASSERT_EQ(clnn_model_run(model, pictures, 2, results), CLNN_OK);
  ASSERT_EQ(clnn_model_submit(model, &pictures[2], &results[2]), CLNN_OK);
  clnn_release(model);
  for (int i = 0; i < 3; ++i) {
    size_t count = 0;
    clnn_object object{};
    EXPECT_EQ(clnn_result_get_counts(results[i], &count, nullptr), CLNN_OK);
    EXPECT_EQ(count, 1U);
    ASSERT_EQ(clnn_result_get_object(results[i], 0, &object), CLNN_OK);
    EXPECT_STREQ(object.label, "red");
    EXPECT_NEAR(object.box.left, i * kCell, 0.1);
    EXPECT_NE(clnn_result_get_object(results[i], 1, &object), CLNN_OK);
    clnn_release(results[i]);
  }
}

TEST_F(OneLine, CStructuresOfOtherSizesWork) {
  EXPECT_EQ(clnn_api_version(), CLNN_API_VERSION);
  // An older program's structure ends before a field that would be refused.
  const clnn_model_options older{.preset = "no such preset"};
  clnn_model* model = nullptr;
  ASSERT_EQ(
      clnn_model_open_sized(path_.c_str(), &older, offsetof(clnn_model_options, preset), &model),
      CLNN_OK);
  // A newer program's field is harmless while it has its default.
  const Painted painted;
  struct {
    clnn_picture picture;
    int64_t later = 1;
  } newer{painted.for_c()};
  clnn_result* result = nullptr;
  EXPECT_NE(clnn_model_run_sized(model, &newer.picture, sizeof newer, 1, &result), CLNN_OK);
  newer.later = 0;
  ASSERT_EQ(clnn_model_run_sized(model, &newer.picture, sizeof newer, 1, &result), CLNN_OK);
  clnn_object object{.label_id = 77};
  EXPECT_EQ(clnn_result_get_object_sized(result, 0, &object, offsetof(clnn_object, label_id)),
            CLNN_OK);
  EXPECT_NEAR(object.box.left, 5 * kCell, 0.1);
  EXPECT_EQ(object.label_id, 77);
  clnn_release(result);
  clnn_release(model);
}

}  // namespace
}  // namespace clnn::test
