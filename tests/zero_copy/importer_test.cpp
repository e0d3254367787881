#include "va_interop/importer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "clnn/frame.hpp"
#include "engine/base/error.h"
#include "tests/rig/rig.h"
#include "va_interop/decoder_waits.h"

namespace clnn::va {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kSource = R"(
kernel void unpack(read_only image2d_t image, global ushort* out, int channels, float range) {
  int x = get_global_id(0), y = get_global_id(1);
  float4 texel = rint(range * read_imagef(image, (int2)(x, y)));
  int i = (y * get_global_size(0) + x) * channels;
  out[i] = texel.x;
  if (channels == 2) out[i + 1] = texel.y;
})";

using Samples = std::vector<uint16_t>;

Size plane_size(const Frame& frame, int plane) {
  return {(frame.size.width + plane) >> plane, (frame.size.height + plane) >> plane};
}

// A frame's samples as they are stored: the luma, then U and V by turns.
Samples painted(const Frame& frame, const rig::Painter& painter) {
  Samples samples;
  for (int plane : {0, 1}) {
    const Size size = plane_size(frame, plane);
    for (int i = 0; i < size.width * size.height; ++i) {
      for (int channel = plane; channel <= 2 * plane; ++channel) {
        const uint16_t value = painter(channel, i % size.width, i / size.width);
        samples.push_back(frame.format.depth_bits == 8 ? value >> 8 : value & 0xffc0);
      }
    }
  }
  return samples;
}

// Reads frames back as a model's queue would read them.
class Reader {
 public:
  explicit Reader(Engine& engine)
      : queue_(engine.device().make_queue(false)),
        unpack_(engine.compile_context().build(kSource, "")->make_kernel("unpack")),
        unpacked_(engine.device().allocate(1 << 16)) {}

  Samples read(const Frame& frame) {
    frame.ready.wait();
    Samples samples = read_plane(frame, 0);
    std::ranges::copy(read_plane(frame, 1), std::back_inserter(samples));
    return samples;
  }

 private:
  Samples read_plane(const Frame& frame, int index) {
    const Plane& plane = frame.planes.at(index);
    const size_t columns = plane_size(frame, index).width;
    const size_t rows = plane_size(frame, index).height;
    const bool is_image = plane.memory && plane.memory->image();
    const size_t sample_bytes = is_image || frame.format.depth_bits > 8 ? 2 : 1;
    const size_t row_bytes = columns * (index + 1) * sample_bytes;
    const auto stride = static_cast<size_t>(plane.stride_bytes);

    std::vector<std::byte> bytes(row_bytes * rows);
    if (plane.memory) {
      queue_->with_access(std::array<const Memory*, 1>{plane.memory.get()}, [&] {
        if (!is_image) {
          return queue_->read(*plane.memory, {plane.offset_bytes, row_bytes, rows, stride},
                              bytes.data());
        }
        unpack_->set_argument(0, plane.memory);
        unpack_->set_argument(1, unpacked_);
        unpack_->set_argument(2, index + 1);
        unpack_->set_argument(3, frame.format.depth_bits > 8 ? 65535.F : 255.F);
        queue_->launch(*unpack_, {.groups = {columns, rows, 1}}, "unpack");
        queue_->read(*unpacked_, {.bytes = bytes.size()}, bytes.data());
      });
      queue_->finish();
    } else {
      for (size_t y = 0; y < rows; ++y) {
        std::memcpy(&bytes[y * row_bytes], &plane.host[y * stride], row_bytes);
      }
    }
    Samples samples(bytes.size() / sample_bytes);
    for (size_t i = 0; i < samples.size(); ++i) {
      std::memcpy(&samples[i], &bytes[i * sample_bytes], sample_bytes);
    }
    return samples;
  }

  std::unique_ptr<Queue> queue_;
  std::unique_ptr<Kernel> unpack_;
  std::shared_ptr<Memory> unpacked_;
};

rig::Painter numbered(int number) {
  return [number](int channel, int x, int y) { return rig::gradient(channel, x + number, y); };
}

// One buffer of a decoder's pool.
struct Slot {
  Slot(const std::shared_ptr<void>& display, Size size, unsigned fourcc = VA_FOURCC_NV12)
      : id(rig::make_surface(display, fourcc, size.width, size.height)),
        surface(std::make_shared<Surface>(display.get(), *id)),
        blank{.size = size, .format = semi_planar_format(fourcc == VA_FOURCC_P010 ? 10 : 8)} {}

  Frame decode(const rig::Painter& painter) const {
    rig::decode_into(*id, painter);
    return blank;
  }

  std::shared_ptr<const VASurfaceID> id;
  std::shared_ptr<Surface> surface;
  Frame blank;
};

class ImporterTest : public rig::Test {
 protected:
  std::shared_ptr<Engine> open() const {
    return Engine::open_for_display(display.get(), display, "cpu");
  }

  // Imports one picture, and checks every sample.
  static Imported import_and_check(const std::shared_ptr<Engine>& engine, const Slot& slot,
                                   const std::vector<Route>& route_order = all_routes()) {
    Frame frame = slot.decode(rig::gradient);
    Imported imported = Importer(engine, route_order).import(slot.surface, frame);
    EXPECT_EQ(Reader(*engine).read(frame), painted(frame, rig::gradient));
    return imported;
  }

  std::shared_ptr<void> display = rig::open_display();
  const Size size{34, 18};
};

TEST_F(ImporterTest, LadderTakesTheBestRouteOnOffer) {
  const std::vector<std::pair<rig::Offer, Route>> cases{
      {{}, Route::va_sharing},
      {{.va_sharing = false}, Route::dma_buf_khr},
      {{.va_sharing = false, .dma_buf_khr = false}, Route::dma_buf_arm},
      {{.va_sharing = false, .dma_buf_khr = false, .dma_buf_arm = false}, Route::host_copy}};
  const Slot slot(display, size);
  for (const auto& [offer, route] : cases) {
    rig::set_offer(offer);
    EXPECT_EQ(import_and_check(open(), slot).route, route);
  }
}

TEST_F(ImporterTest, PictureWithConcealedErrorsIsReadOnEveryRoute) {
  const Slot slot(display, size);
  for (const VAStatus error : {VA_STATUS_ERROR_DECODING_ERROR, VA_STATUS_ERROR_OPERATION_FAILED,
                               VA_STATUS_ERROR_HW_BUSY}) {
    rig::conceal_errors_in(*slot.id, error);
    for (const Route route : {Route::va_sharing, Route::dma_buf_khr, Route::host_copy})
      EXPECT_EQ(import_and_check(open(), slot, {route}).route, route);
  }
}

TEST_F(ImporterTest, ADecoderThatFailsOnEverySurfaceIsAnError) {
  const Slot slot(display, size);
  rig::conceal_errors_in(*slot.id, VA_STATUS_ERROR_HW_BUSY);
  DecoderWaits waits;
  const auto wait_often = [&] {
    for (int i = 0; i < 100; ++i) waits.wait(display.get(), *slot.id);
  };
  EXPECT_THAT(wait_often, ThrowsMessage<Error>(HasSubstr("vaSyncSurface")));
}

TEST_F(ImporterTest, TiledSurfaceIsSharedOrCopiedButNeverReadAsLinear) {
  rig::set_surface_layout({.tiled = true});
  const Slot slot(display, size);
  EXPECT_EQ(import_and_check(open(), slot).route, Route::va_sharing);

  rig::set_offer({.va_sharing = false});
  const Imported imported = import_and_check(open(), slot);
  EXPECT_EQ(imported.route, Route::host_copy);
  EXPECT_GE(imported.host_copy_bytes, size_t{34} * 18 * 3 / 2);
  const auto gives_both_reasons = AllOf(HasSubstr("va-sharing: the driver"), HasSubstr("tiled"));
  EXPECT_THAT(imported.why_copied, gives_both_reasons);
  EXPECT_THAT([&] { import_and_check(open(), slot, zero_copy_routes()); },
              ThrowsMessage<Error>(gives_both_reasons));
}

TEST_F(ImporterTest, AnotherDisplaysSurfaceGoesByDmaBuf) {
  EXPECT_EQ(import_and_check(open(), Slot(rig::open_display(), size)).route, Route::dma_buf_khr);
}

TEST_F(ImporterTest, FrameHoldsItsOwnerAndReleasesTheImagesFirst) {
  const auto engine = open();
  auto slot = std::make_shared<Slot>(display, size);
  const std::weak_ptr<Slot> watched = slot;
  Frame frame = slot->decode(rig::gradient);
  frame.owner = slot;
  Importer(engine).import(slot->surface, frame);
  slot.reset();
  frame.owner.reset();
  EXPECT_FALSE(watched.expired());
  frame.planes.clear();
  EXPECT_TRUE(watched.expired());
}

class EveryRoute : public ImporterTest, public testing::WithParamInterface<Route> {
 protected:
  bool copies() const { return GetParam() == Route::host_copy; }

  std::shared_ptr<Engine> engine = open();
  const std::vector<Route> route_order{GetParam()};
};

TEST_P(EveryRoute, GivesEverySampleOfOddPaddedAndTenBitSurfaces) {
  const int reads = rig::va_counts().cpu_reads;
  for (const bool object_per_plane : {false, true}) {
    rig::set_surface_layout({.object_per_plane = object_per_plane});
    for (const unsigned fourcc : {VA_FOURCC_NV12, VA_FOURCC_P010}) {
      for (const Size picture : {Size{64, 32}, Size{67, 41}, Size{1, 1}}) {
        const Imported imported =
            import_and_check(engine, Slot(display, picture, fourcc), route_order);
        EXPECT_EQ(imported.host_copy_bytes > 0, copies());
      }
    }
  }
  EXPECT_EQ(rig::va_counts().cpu_reads - reads, copies() ? 12 : 0);
}

TEST_P(EveryRoute, RefusesAPictureThatTheSurfaceDoesNotHold) {
  const Slot slot(display, size);
  Importer importer(engine, route_order);
  Frame too_large{.size = {34, 200}, .format = slot.blank.format};
  EXPECT_THROW(importer.import(slot.surface, too_large), Error);
  Frame too_deep{.size = size, .format = semi_planar_format(10)};
  EXPECT_THROW(importer.import(slot.surface, too_deep), Error);
  Frame rgb{.size = size};
  EXPECT_THAT([&] { importer.import(slot.surface, rgb); },
              ThrowsMessage<Error>(HasSubstr("NV12 or P010")));
}

TEST_P(EveryRoute, TwoBranchesReadOneSurfaceAtOnce) {
  const Slot slot(display, size);
  const Frame decoded = slot.decode(rig::gradient);
  const Samples expected = painted(decoded, rig::gradient);
  const auto branch = [&] {
    Importer importer(engine, route_order);
    Reader reader(*engine);
    for (int i = 0; i < 200; ++i) {
      Frame frame = decoded;
      importer.import(slot.surface, frame);
      ASSERT_EQ(reader.read(frame), expected);
    }
  };
  const std::jthread other(branch);
  branch();
}

TEST_P(EveryRoute, ImportsEachSurfaceOnceAndLeaksNothingOverTenThousandFrames) {
  Importer importer(engine, route_order);
  Reader reader(*engine);
  import_and_check(engine, Slot(display, size), route_order);  // Compiling opens files.
  const int descriptors = rig::open_descriptor_count();
  const rig::LayerCounts before = rig::layer_counts();

  // Each new size brings a new pool of two, whose surfaces get the old ids.
  constexpr int kPools = 10;
  for (int pool = 0; pool < kPools; ++pool) {
    const Size picture{8 + 5 * pool, 6 + pool};
    const std::array slots{Slot(display, picture), Slot(display, picture)};
    for (int number = 0; number < 1000; ++number) {
      const Slot& slot = slots[number % slots.size()];
      Frame frame = slot.decode(numbered(number));
      importer.import(slot.surface, frame);
      ASSERT_EQ(reader.read(frame), painted(frame, numbered(number)));
    }
  }

  const rig::LayerCounts after = rig::layer_counts();
  const int objects = after.va_images_created - before.va_images_created + after.dma_bufs_imported -
                      before.dma_bufs_imported;
  const int per_surface = GetParam() == Route::va_sharing ? 2 : 1;
  EXPECT_EQ(objects, copies() ? 0 : kPools * 2 * per_surface);
  EXPECT_EQ(rig::open_descriptor_count(), descriptors);
}

// GLES has its own tests, in tests/gst.
INSTANTIATE_TEST_SUITE_P(Va, EveryRoute,
                         testing::Values(Route::va_sharing, Route::dma_buf_khr, Route::dma_buf_arm,
                                         Route::host_copy),
                         [](const auto& test) {
                           std::string name(route_name(test.param));
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace clnn::va
