// What must hold for weeks: restarts at any moment, flat memory, no work while idle, and a file
// that survives a kill. scripts/long-runs raises the counts through the environment.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <random>

#include "clnn/engine.hpp"
#include "tests/gst/rig/color_model.h"
#include "tests/gst/rig/harness.h"
#include "tests/support/tiny_detectors.h"

namespace clnn::gst::test {
namespace {

using testing::IsEmpty;

constexpr int kSide = 128;
constexpr uint64_t kFramesOfAWalk = 40;

uint64_t count_from(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text ? std::stoull(text) : otherwise;
}

// A red square walks over a line and a zone, and vanishes. The next one is a new track.
void draw_walker(GstBuffer* frame, uint64_t number) {
  constexpr std::array<uint8_t, 3> kRed{255, 0, 0};
  const uint64_t left = 8 * (number % kFramesOfAWalk / 4);
  const uint64_t top = 8 * (number / kFramesOfAWalk * 5 % 16);
  for (uint64_t pixel = 0; pixel < 64; ++pixel) {
    const uint64_t at = (top + pixel / 8) * kSide + left + pixel % 8;
    gst_buffer_fill(frame, 3 * at, kRed.data(), kRed.size());
  }
}

// A camera through every element, which checks each frame that reaches its sink.
class Stream {
 public:
  explicit Stream(int frame_count = -1, const std::string& drawing = "cloverlay") {
    static const ScratchFolder folder;
    static const std::string detector = [] {
      clnn::test::tiny_detector(clnn::test::DetectorLayout::yolov8, 3).save(folder / "cells.onnx");
      return folder / "cells.onnx";
    }();
    static const std::string classifier = save_color_model(folder / "colors.onnx");
    static const std::string zones = folder.write("zones.json", R"({
        "zones": [{"id": "z", "center": [32, 64], "radius": 40, "track-dwell-time": true}],
        "tripwires": [{"id": "t", "points": [[40, 0], [40, 128]]}]})");
    const std::string description = fmt::format(
        "videotestsrc name=source pattern=black num-buffers={0} ! "
        "video/x-raw,format=RGB,width={1},height={1} ! cldetect model={2} batch-size=8 ! queue ! "
        "cltrack min-hits=1 ! clclassify model={3} batch-size=8 inference-region=roi-list ! "
        "clzones config={4} ! {5} ! clpublish file-path=/dev/null ! fakesink name=sink",
        frame_count, kSide, detector, classifier, zones, drawing);
    pipeline_ =
        adopt(GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(description.c_str(), nullptr))));
    watch<&Stream::at_source>(pad("source", "src").get());
    watch<&Stream::at_sink>(pad("sink", "sink").get());
    gst_bus_set_sync_handler(adopt(gst_element_get_bus(get())).get(), take_message, this, nullptr);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { set_state(GST_STATE_NULL); }

  GstElement* get() const { return pipeline_.get(); }
  Ref<GstPad> pad(const char* element, const char* name) const {
    return adopt(gst_element_get_static_pad(
        adopt(gst_bin_get_by_name(GST_BIN(get()), element)).get(), name));
  }

  void set_state(GstState state) {
    stopping_ = state <= GST_STATE_READY;
    EXPECT_NE(gst_element_set_state(get(), state), GST_STATE_CHANGE_FAILURE);
    if (stopping_) source_ = sink_ = {};
  }

  bool play_up_to(uint64_t count) {
    set_state(GST_STATE_PLAYING);
    return eventually([&] { return frames >= count; });
  }

  std::atomic<uint64_t> frames = 0;
  std::atomic<bool> ended = false;
  std::function<void()> on_frame;  // Set it while stopped.

 private:
  // Frames are numbered from the last flush, which is known by its event's number.
  struct Position {
    uint32_t flush = 0;
    uint64_t frame = 0;

    void follow(GstEvent* event) {
      if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) *this = {gst_event_get_seqnum(event)};
    }
  };

  template <void (Stream::*handle)(GstPadProbeInfo*)>
  void watch(GstPad* pad) {
    gst_pad_add_probe(
        pad, GstPadProbeType(GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH),
        [](GstPad*, GstPadProbeInfo* info, gpointer self) {
          (static_cast<Stream*>(self)->*handle)(info);
          return GST_PAD_PROBE_OK;
        },
        this, nullptr);
  }

  void at_source(GstPadProbeInfo* info) {
    if (GST_IS_EVENT(info->data)) return source_.follow(GST_EVENT(info->data));
    auto* frame = GST_BUFFER(info->data);
    draw_walker(frame, source_.frame);
    GST_BUFFER_OFFSET(frame) = source_.frame++;
    GST_BUFFER_OFFSET_END(frame) = source_.flush;
  }

  void at_sink(GstPadProbeInfo* info) {
    if (GST_IS_EVENT(info->data)) return sink_.follow(GST_EVENT(info->data));
    auto* frame = GST_BUFFER(info->data);
    EXPECT_EQ(GST_BUFFER_OFFSET_END(frame), sink_.flush) << "It is from before a flush";
    EXPECT_EQ(GST_BUFFER_OFFSET(frame), sink_.frame++);
    const std::vector<Object> objects = read_objects(frame, {kSide, kSide});
    ASSERT_EQ(objects.size(), 1U);
    ASSERT_EQ(objects[0].findings.attributes.size(), 1U);
    EXPECT_EQ(objects[0].findings.attributes[0].label, "red");
    ++frames;
    if (on_frame) on_frame();
  }

  static GstBusSyncReply take_message(GstBus* /*bus*/, GstMessage* message, gpointer self) {
    Messages messages;
    messages.add(message);
    auto& stream = *static_cast<Stream*>(self);
    // A source that is stopped at its first events may report a flow error, in any pipeline.
    if (!stream.stopping_ || messages.failed != "source") {
      EXPECT_THAT(messages.errors, IsEmpty()) << "From " << messages.failed;
    }
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) stream.ended = true;
    gst_message_unref(message);
    return GST_BUS_DROP;
  }

  std::atomic<bool> stopping_ = false;
  Position source_;
  Position sink_;
  Ref<GstElement> pipeline_;
};

// With GST_TRACERS=leaks, whatever is left by then is a GLib warning, which fails the run.
class LeakCheck : public testing::Environment {
  void TearDown() override { gst_deinit(); }
};
[[maybe_unused]] const auto* const leak_check = testing::AddGlobalTestEnvironment(new LeakCheck);

void disturb(Stream& stream, std::mt19937& random) {
  const auto seek = [&](GstClockTime length) {
    const GstClockTime start = random() % 100 * GST_SECOND;
    gst_element_seek(stream.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
                     start, GST_SEEK_TYPE_SET, start + length);
  };
  switch (random() % 8) {
    case 0: return stream.set_state(GST_STATE_PAUSED);
    case 1: return stream.set_state(GST_STATE_READY);
    case 2: return seek(1000 * GST_SECOND);
    case 3: return seek(GST_SECOND / 10);  // It ends with frames in flight.
    case 4:                                // A source takes this event only while its frames flow.
      stream.set_state(GST_STATE_PLAYING);
      // GStreamer itself may never complete a state change that races with the last one.
      if (gst_element_get_state(stream.get(), nullptr, nullptr, GST_SECOND / 5) ==
          GST_STATE_CHANGE_SUCCESS)
        gst_element_send_event(stream.get(), gst_event_new_eos());
      return;
    case 5:
      gst_element_send_event(stream.get(), gst_event_new_flush_start());
      gst_element_send_event(stream.get(), gst_event_new_flush_stop(FALSE));
      return;
    default: return stream.set_state(GST_STATE_PLAYING);
  }
}

class Endurance : public testing::Test {
 protected:
  // Compiles the kernels, and has written them to the cache when it returns.
  Endurance() { EXPECT_TRUE(Stream().play_up_to(1)); }

  std::shared_ptr<Engine> engine = Engine::open();
};

TEST_F(Endurance, StreamsOfSharedModelsPlaySeekFlushEndAndStopAtAnyMoment) {
  const uint64_t cycles = count_from("CLNN_CYCLES", 50);
  std::mt19937 random(count_from("CLNN_SEED", 1));
  uint64_t frames = 0;
  std::array<std::optional<Stream>, 2> streams;
  uint64_t cycle = 0;
  for (; cycle < cycles && !HasFailure(); ++cycle) {
    // The other stream goes on as it was left, or has gone with the models.
    std::optional<Stream>& stream = streams[random() % streams.size()];
    stream.emplace().set_state(GST_STATE_PLAYING);
    if (random() % 4 > 0) {
      ASSERT_TRUE(stream->play_up_to(1)) << "Cycle " << cycle;
    }
    for (unsigned left = random() % 8; left > 0; --left) {
      g_usleep(random() % 4000);
      disturb(*stream, random);
    }
    if (random() % 4 == 0) {
      stream->set_state(GST_STATE_READY);
      ASSERT_TRUE(stream->play_up_to(stream->frames + 1)) << "Cycle " << cycle;
    }
    frames += stream->frames;
    if (random() % 2 == 0) stream.reset();
  }
  fmt::print("{} cycles, in which {} frames were checked\n", cycle, frames);
}

struct Footprint {
  static Footprint now() {
    Footprint used;
    std::ifstream("/proc/self/statm") >> used.resident_kib >> used.resident_kib;
    used.resident_kib *= getpagesize() / 1024;
    const struct mallinfo2 heap = mallinfo2();
    used.heap_kib = static_cast<int64_t>((heap.uordblks + heap.hblkhd) / 1024);
    used.descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    return used;
  }

  int64_t resident_kib = 0;
  int64_t heap_kib = 0;
  int64_t descriptors = 0;
};

TEST_F(Endurance, MemoryAndDescriptorsStayFlat) {
  const uint64_t total = count_from("CLNN_SOAK_FRAMES", 4000);
  // The overlay's cache of texts would grow for thousands of frames, up to its limit.
  Stream stream(static_cast<int>(total), "identity");
  std::vector<Footprint> tenths;
  stream.on_frame = [&] {
    // Lets every queue fill, so that the pool has all the buffers that it will ever need.
    if (stream.frames == 1) g_usleep(G_USEC_PER_SEC / 2);
    if (stream.frames % (total / 10) != 0) return;
    const Footprint& used = tenths.emplace_back(Footprint::now());
    fmt::print("frame {}: {} KiB resident, {} KiB of heap, {} descriptors\n", stream.frames.load(),
               used.resident_kib, used.heap_kib, used.descriptors);
  };
  for (uint64_t count = 1; count < total; count += 100) ASSERT_TRUE(stream.play_up_to(count));
  ASSERT_TRUE(eventually([&] { return stream.ended.load(); }));
  const Footprint& early = tenths.at(2);
  const Footprint& last = tenths.at(9);
  EXPECT_LE(last.heap_kib, early.heap_kib + 1024);
  EXPECT_LE(last.resident_kib, early.resident_kib + 8192);
  EXPECT_EQ(last.descriptors, early.descriptors);
}

TEST_F(Endurance, NoThreadRunsWhileTheCameraIsQuiet) {
  Stream stream;
  ASSERT_TRUE(stream.play_up_to(10));
  gst_pad_add_probe(stream.pad("source", "src").get(), GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, nullptr,
                    nullptr, nullptr);
  const auto switches_of_other_threads = [] {
    rusage all{};
    rusage own{};
    getrusage(RUSAGE_THREAD, &own);
    getrusage(RUSAGE_SELF, &all);
    return all.ru_nvcsw + all.ru_nivcsw - own.ru_nvcsw - own.ru_nivcsw;
  };
  EXPECT_TRUE(eventually([&] {
    const auto switches = switches_of_other_threads();
    const std::clock_t used = std::clock();
    g_usleep(G_USEC_PER_SEC / 2);
    // A thread that polls is switched to, and one that spins uses the processor.
    return switches_of_other_threads() == switches && std::clock() - used < CLOCKS_PER_SEC / 100;
  }));
}

TEST(KilledPublisher, LeavesWholeLinesButForTheLastAtMost) {
  const ScratchFolder folder;
  const std::string path = folder / "out.jsonl";
  const std::string command = fmt::format(
      "gst-launch-1.0 -q videotestsrc ! video/x-raw,width=16,height=16 ! clpublish source={} "
      "file-path={} ! fakesink",
      std::string(5000, 's'), path);  // A line is longer than a page.
  const Owned<char*, g_strfreev> words(g_strsplit(command.c_str(), " ", -1));
  GPid child = 0;
  ASSERT_TRUE(g_spawn_async(nullptr, words.get(), nullptr,
                            GSpawnFlags(G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD), nullptr,
                            nullptr, &child, nullptr));
  EXPECT_TRUE(eventually([&] { return read_text(path).size() > 100'000; }));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);

  std::istringstream lines(read_text(path));
  int number = 0;
  for (std::string line; std::getline(lines, line) && !lines.eof(); ++number) {
    ASSERT_THAT(line, testing::StartsWith(fmt::format(R"({{"frame":{},)", number)));
    ASSERT_THAT(line, testing::EndsWith(R"("objects":[]})"));
  }
  EXPECT_GT(number, 10);
}

}  // namespace
}  // namespace clnn::gst::test
