// Boxes cannot reveal a wrong matrix or a half-pixel shift, so this reads the kernel's own output.

#include <gmock/gmock.h>

#include <map>

#include "clnn/frame.hpp"
#include "clnn/sharing.hpp"
#include "engine/base/error.h"
#include "engine/stream/preprocessor.h"
#include "tests/engine/tiers.h"
#include "tests/preprocess/stored_picture.h"
#include "tests/zero_copy/cl_objects.h"

namespace clnn::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Size kInput{24, 16};
constexpr Rect kWholeInput{0, 0, kInput.width, kInput.height};
constexpr float kTolerance = 0.02F;  // On the 0..255 scale.

PixelFormat packed(int red, int green, int blue, int step) {
  return {.components = {{{0, red, step}, {0, green, step}, {0, blue, step}}}};
}

PixelFormat planar(int x_shift, int y_shift, int depth_bits = 8) {
  const int step = depth_bits > 8 ? 2 : 1;
  return {.components = {{{0, 0, step},
                          {1, 0, step, x_shift, y_shift},
                          {2, 0, step, x_shift, y_shift}}},
          .depth_bits = depth_bits,
          .color_model = ColorModel::bt601,
          .full_range = false};
}

const std::map<std::string, PixelFormat>& formats() {
  static const std::map<std::string, PixelFormat> all{
      {"NV12", semi_planar_format(8)},
      {"NV21",
       {.components = {{{0, 0, 1}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}}},
        .color_model = ColorModel::bt601}},
      {"P010", semi_planar_format(10)},
      {"I420", planar(1, 1)},
      {"I420_10LE", planar(1, 1, 10)},
      {"Y42B", planar(1, 0)},
      {"Y444", planar(0, 0)},
      {"YUY2",
       {.components = {{{0, 0, 2}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}}},
        .color_model = ColorModel::bt709}},
      {"RGB", packed(0, 1, 2, 3)},
      {"BGR", packed(2, 1, 0, 3)},
      {"RGBx", packed(0, 1, 2, 4)},
      {"BGRx", packed(2, 1, 0, 4)},
      {"xRGB", packed(1, 2, 3, 4)},
      {"GRAY8", {.color_model = ColorModel::grey}},
  };
  return all;
}

Rect whole(const Frame& frame) { return {0, 0, frame.size.width, frame.size.height}; }

void expect_near(const std::vector<float>& actual, const std::vector<float>& expected,
                 float tolerance = kTolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], tolerance) << "value " << i;
}

class Preprocess : public testing::Test {
 protected:
  // Fills the target's memory with 0xff, which is NaN, and returns all of it.
  std::vector<std::byte> run_into(const Frame& frame, const Rect& region, const TensorView& view,
                                  int sample = 0, int samples = 1) {
    std::vector<std::byte> bytes(samples * view.sample_stride * size_of(view.type),
                                 std::byte{0xff});
    const auto memory = engine->device().allocate(bytes.size());
    const auto queue = engine->device().make_queue(false);
    queue->write(*memory, 0, bytes);
    copied_bytes = preprocessor.enqueue(
        *queue, frame, place(region, frame.orientation, frame.pixel_aspect, recipe), recipe,
        {memory, view, sample});
    queue->read(*memory, {.bytes = bytes.size()}, bytes.data());
    queue->finish();
    preprocessor.release();
    return bytes;
  }

  std::vector<float> run(const Frame& frame, const Rect& region, DataType type = DataType::f32) {
    const Shape shape{3, recipe.input.height, recipe.input.width};
    const HostTensor tensor =
        HostTensor::from_bytes(shape, type, run_into(frame, region, row_major_view(shape, type)));
    std::vector<float> values(tensor.size());
    std::memcpy(values.data(), tensor.to_bytes(DataType::f32).data(),
                values.size() * sizeof(float));
    return values;
  }

  // `frame` holds the pixels of `stored`.
  void check(const StoredPicture& stored, const Frame& frame, const Rect& region,
             const Rect& picture = kWholeInput) {
    expect_near(run(frame, region), stored.expected(region, frame.orientation, picture, recipe));
  }
  void check(const StoredPicture& stored) { check(stored, stored.frame(), whole(stored.frame())); }

  // Nothing if the device lacks one of the image formats.
  std::optional<Frame> in_images(const StoredPicture& stored,
                                 const std::vector<cl_channel_order>& orders) {
    opencl::Sharing& sharing = opencl::Sharing::of(engine->device());
    Frame frame = stored.frame();
    const cl_channel_type type = frame.format.depth_bits > 8 ? CL_UNORM_INT16 : CL_UNORM_INT8;
    for (int plane = 0; plane < std::ssize(orders); ++plane) {
      const auto image =
          make_image(sharing.parameters().context, {orders[plane], type}, stored.columns(plane),
                     stored.rows(plane), frame.planes[plane].host.data());
      if (!image) return std::nullopt;
      frame.planes[plane] = {.memory = sharing.share(opencl::ClImage{image.get()})};
    }
    return frame;
  }

  void expect_refusal(const Frame& frame, const Rect& region, const char* cause) {
    EXPECT_THAT([&] { run(frame, region); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }

  // The same engine for all tests, so that each kernel is built once.
  static void SetUpTestSuite() { engine = Engine::open(); }
  static void TearDownTestSuite() { engine.reset(); }

  static inline std::shared_ptr<Engine> engine;
  Preprocessor preprocessor{*engine};
  Recipe recipe{.input = kInput};
  size_t copied_bytes = 0;
};

TEST_F(Preprocess, ScalesEveryFormatUpAndDownAtOddSizesAndStrides) {
  for (const auto& [name, format] : formats()) {
    for (const Size size : {Size{1, 1}, Size{7, 5}, kInput, Size{61, 43}}) {
      for (const int padding_bytes : {0, 6}) {
        SCOPED_TRACE(
            fmt::format("{} {}x{} padded by {}", name, size.width, size.height, padding_bytes));
        check(StoredPicture(format, size, padding_bytes));
      }
    }
  }
}

TEST_F(Preprocess, FollowsTheMatrixRangeAndChromaSiting) {
  for (const int depth_bits : {8, 10}) {
    for (const ColorModel model : {ColorModel::bt601, ColorModel::bt709, ColorModel::bt2020}) {
      for (int flags = 0; flags < 8; ++flags) {
        PixelFormat format = semi_planar_format(depth_bits);
        format.color_model = model;
        format.full_range = (flags & 1) != 0;
        format.chroma_cosited_x = (flags & 2) != 0;
        format.chroma_cosited_y = (flags & 4) != 0;
        SCOPED_TRACE(
            fmt::format("{} bits, model {}, flags {}", depth_bits, static_cast<int>(model), flags));
        check(StoredPicture(format, {38, 22}));
      }
    }
  }
}

// The 8-bit codes of 100% colour bars, as a check on the reference too.
TEST_F(Preprocess, ColourBarsComeOutPure) {
  struct Bar {
    ColorModel model;
    bool full_range;
    std::array<int, 3> yuv;
    std::array<float, 3> rgb;
  };
  for (const Bar& bar : {Bar{ColorModel::bt601, false, {81, 90, 240}, {255, 0, 0}},
                         Bar{ColorModel::bt601, false, {145, 54, 34}, {0, 255, 0}},
                         Bar{ColorModel::bt601, true, {29, 255, 107}, {0, 0, 255}},
                         Bar{ColorModel::bt709, false, {63, 102, 240}, {255, 0, 0}},
                         Bar{ColorModel::bt709, false, {173, 42, 26}, {0, 255, 0}},
                         Bar{ColorModel::bt709, false, {235, 128, 128}, {255, 255, 255}},
                         Bar{ColorModel::bt709, false, {16, 128, 128}, {0, 0, 0}}}) {
    PixelFormat format = semi_planar_format(8);
    format.color_model = bar.model;
    format.full_range = bar.full_range;
    const StoredPicture stored(format, {4, 4}, 0, [&](int c, int, int) { return bar.yuv[c]; });
    const std::vector<float> values = run(stored.frame(), {0, 0, 4, 4});
    expect_near({values.front(), values[values.size() / 2], values.back()},
                {bar.rgb.begin(), bar.rgb.end()}, 1.5F);
  }
}

TEST_F(Preprocess, CropsWithoutReadingOutsideTheRegion) {
  const StoredPicture stored(formats().at("I420"), {61, 43});
  for (const Rect region :
       {Rect{3, 5, 20, 11}, Rect{60, 0, 1, 43}, Rect{0, 42, 61, 1}, Rect{7, 7, 1, 1}}) {
    check(stored, stored.frame(), region);
  }
}

TEST_F(Preprocess, LetterboxesAsEachFamilyDoes) {
  const StoredPicture wide(formats().at("NV12"), {48, 16});
  const StoredPicture tall(formats().at("RGB"), {20, 32});
  recipe.pad_value = 114;
  recipe.resize = ResizeMode::letterbox;
  check(wide, wide.frame(), whole(wide.frame()), {0, 4, 24, 8});
  check(tall, tall.frame(), whole(tall.frame()), {7, 0, 10, 16});
  recipe.resize = ResizeMode::letterbox_top_left;
  check(wide, wide.frame(), whole(wide.frame()), {0, 0, 24, 8});

  Frame anamorphic = tall.frame();
  anamorphic.pixel_aspect = 2;
  check(tall, anamorphic, whole(anamorphic), {0, 0, 20, 16});
}

TEST_F(Preprocess, ShowsEveryOrientationUpright) {
  const StoredPicture stored(formats().at("NV12"), {50, 30});
  recipe.resize = ResizeMode::letterbox;
  for (const bool mirrored : {false, true}) {
    for (int turns = 0; turns < 4; ++turns) {
      SCOPED_TRACE(fmt::format("mirrored {}, {} turns", mirrored, turns));
      Frame frame = stored.frame();
      frame.orientation = {mirrored, turns};
      check(stored, frame, {1, 3, 40, 20}, turns % 2 == 0 ? Rect{0, 2, 24, 12} : Rect{8, 0, 8, 16});
    }
  }
}

TEST_F(Preprocess, QuarterTurnIsClockwise) {
  const StoredPicture stored(formats().at("GRAY8"), {2, 2}, 0,
                             [](int, int x, int y) { return 1 + x + 2 * y; });
  Frame frame = stored.frame();
  frame.orientation.quarter_turns = 1;
  recipe.input = {2, 2};
  expect_near(run(frame, whole(frame)), {3, 1, 4, 2, 3, 1, 4, 2, 3, 1, 4, 2});
}

TEST_F(Preprocess, NormalisesPictureAndPaddingInTheModelsChannelOrder) {
  const StoredPicture stored(formats().at("NV12"), {48, 16});
  recipe = {kInput, ColorOrder::bgr, {103, 116, 123}, {1, 2, 4}, ResizeMode::letterbox, 114};
  check(stored, stored.frame(), whole(stored.frame()), {0, 4, 24, 8});
}

TEST_F(Preprocess, RoundsToHalvesAndBytes) {
  const StoredPicture stored(formats().at("NV12"), {61, 43});
  const Rect region = whole(stored.frame());
  const std::vector<float> expected = stored.expected(region, {}, kWholeInput, recipe);
  expect_near(run(stored.frame(), region, DataType::f16), expected, 0.0625F + kTolerance);
  expect_near(run(stored.frame(), region, DataType::u8), expected, 0.5F + kTolerance);
}

TEST_F(Preprocess, WritesOnlyItsOwnSampleOfAChannelsLastBatch) {
  const StoredPicture stored(formats().at("I420"), {31, 17});
  const Rect region = whole(stored.frame());
  const TensorView view = dense_view({3, kInput.height, kInput.width}, DataType::f32, 0, 4);
  const std::vector<std::byte> bytes = run_into(stored.frame(), region, view, 1, 3);
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());

  const std::vector<float> expected = stored.expected(region, {}, kWholeInput, recipe);
  constexpr size_t kPixels = size_t{kInput.width} * kInput.height;
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = i % 4;
    if (i / (4 * kPixels) == 1 && channel < 3) {
      ASSERT_NEAR(values[i], expected[channel * kPixels + i / 4 % kPixels], kTolerance);
    } else {
      ASSERT_TRUE(std::isnan(values[i])) << "value " << i;
    }
  }
}

TEST_F(Preprocess, FillsOneSampleForEachOfManyRegions) {
  const StoredPicture stored(formats().at("NV12"), {64, 40});
  std::vector<Placement> placements;
  for (int i = 0; i < 17; ++i) placements.push_back(place({2 * i, i, 9 + i, 20}, {}, 1, recipe));
  const TensorView view = row_major_view({3, kInput.height, kInput.width}, DataType::f32);
  // Its driver gets the regions' numbers in one structure.
  const auto packing =
      engine_for(engine->info().api == Api::gles ? Tier::gles : Tier::tensor_cores);
  for (Engine* each : {engine.get(), packing.get()}) {
    std::vector<float> values((1 + placements.size()) * view.sample_stride);
    const auto memory = each->device().allocate(values.size() * sizeof(float));
    const auto queue = each->device().make_queue(false);
    Preprocessor regions(*each);
    regions.enqueue(*queue, stored.frame(), placements, recipe, {memory, view, 1});
    queue->read(*memory, {.bytes = memory->size_bytes()},
                std::as_writable_bytes(std::span(values)).data());
    queue->finish();
    auto sample = values.begin();
    for (const Placement& placement : placements) {
      sample += view.sample_stride;
      expect_near({sample, sample + view.sample_stride},
                  stored.expected(placement.region, {}, kWholeInput, recipe));
    }
  }
}

TEST_F(Preprocess, CopiesOnlyHostFramesAndOnlyForADeviceThatCannotReadThem) {
  const StoredPicture stored(formats().at("NV12"), {61, 43});
  Frame frame = stored.frame();
  std::vector<std::byte> all(3);
  for (Plane& plane : frame.planes) {
    plane.offset_bytes = all.size();
    all.insert(all.end(), plane.host.begin(), plane.host.end());
  }
  check(stored);
  EXPECT_EQ(copied_bytes, engine->info().offers(Route::host_in_place) ? 0 : all.size() - 3);

  const auto memory = engine->device().upload(all);
  for (Plane& plane : frame.planes) plane = {{}, memory, plane.offset_bytes, plane.stride_bytes};
  check(stored, frame, whole(frame));
  EXPECT_EQ(copied_bytes, 0U);
}

TEST_F(Preprocess, ReadsPackedAndPlanarImages) {
  const std::vector<std::pair<const char*, std::vector<cl_channel_order>>> cases{
      {"RGBx", {CL_RGBA}},
      {"BGRx", {CL_BGRA}},
      {"BGRx", {CL_RGBA}},
      {"xRGB", {CL_BGRA}},
      {"GRAY8", {CL_R}},
      {"I420", {CL_R, CL_R, CL_R}},
      {"I420_10LE", {CL_R, CL_R, CL_R}}};
  for (const auto& [name, orders] : cases) {
    SCOPED_TRACE(name);
    const StoredPicture stored(formats().at(name), {61, 43}, 0);
    const std::optional<Frame> frame = in_images(stored, orders);
    if (!frame) GTEST_SKIP() << "the OpenCL driver lacks an image format for " << name;
    check(stored, *frame, {3, 1, 58, 42});
    EXPECT_EQ(copied_bytes, 0U);
  }
}

TEST_F(Preprocess, ReadsNv12AndP010AsTwoImages) {
  for (const char* name : {"NV12", "P010"}) {
    const StoredPicture stored(formats().at(name), {61, 43}, 0);
    const std::optional<Frame> frame = in_images(stored, {CL_R, CL_RG});
    if (!frame) GTEST_SKIP() << "the OpenCL driver has no CL_RG images";
    check(stored, *frame, whole(*frame));
  }
}

TEST_F(Preprocess, RefusesFramesThatAreNotWhatTheyClaim) {
  const StoredPicture stored(formats().at("I420"), {20, 10}, 0);
  const Rect region = whole(stored.frame());
  expect_refusal(stored.frame(), {1, 0, 20, 10}, "outside the frame");
  expect_refusal(stored.frame(), {0, 0, 0, 10}, "empty");
  Frame frame = stored.frame();
  frame.planes[2].host = frame.planes[2].host.first(49);
  expect_refusal(frame, region, "plane 2 of a 20x10 frame needs 50 bytes");
  frame.planes.pop_back();
  expect_refusal(frame, region, "lacks plane 2");
}

TEST_F(Preprocess, RefusesImagesThatDoNotFitTheFormat) {
  const StoredPicture stored(formats().at("I420"), {20, 10}, 0);
  const Rect region = whole(stored.frame());
  std::optional<Frame> frame = in_images(stored, {CL_R, CL_R});
  if (!frame) GTEST_SKIP() << "the OpenCL driver has no CL_R images";
  expect_refusal(*frame, region, "all planes must be images");
  frame->size.width = 21;
  expect_refusal(*frame, region, "does not fit its image of 20x10");
  frame->size.width = 20;
  frame->format = formats().at("NV12");
  expect_refusal(*frame, region, "needs an image with 2 channels");
}

}  // namespace
}  // namespace clnn::test
