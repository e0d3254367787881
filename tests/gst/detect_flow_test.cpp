// How frames, events and queries pass through cldetect, with a device that is completed by hand.

#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "tests/gst/rig/gated_device.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size small{128, 128};
constexpr Size large{256, 256};

Ref<GstBuffer> frame(int number, Size size = small) {
  Picture picture(size, {128, 128, 128});
  picture.fill({0, 0, size.width / 8, size.height / 8}, {255, 0, 0});
  auto buffer = to_buffer(picture, video_caps("NV12", size));
  GST_BUFFER_PTS(buffer.get()) = number;
  return buffer;
}

GstEvent* new_segment() {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  return gst_event_new_segment(&segment);
}

// Everything that leaves an element, in order: a frame's number or an event's name.
class Departures {
 public:
  explicit Departures(GstElement* element) {
    gst_pad_add_probe(adopt(gst_element_get_static_pad(element, "src")).get(),
                      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, record, this, nullptr);
  }

  std::vector<std::string> so_far() {
    const std::lock_guard lock(mutex_);
    return names_;
  }

  // Waits for that name, and starts a new list.
  std::vector<std::string> up_to(const std::string& last) {
    EXPECT_TRUE(eventually([&] { return std::ranges::count(so_far(), last) > 0; })) << last;
    const std::lock_guard lock(mutex_);
    return std::exchange(names_, {});
  }

 private:
  static GstPadProbeReturn record(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
    auto& self = *static_cast<Departures*>(data);
    const std::lock_guard lock(self.mutex_);
    self.names_.push_back(GST_IS_BUFFER(info->data) ? std::to_string(GST_BUFFER_PTS(info->data))
                                                    : GST_EVENT_TYPE_NAME(info->data));
    return GST_PAD_PROBE_OK;
  }

  std::mutex mutex_;
  std::vector<std::string> names_;
};

class DetectFlow : public testing::Test {
 protected:
  void SetUp() override {
    harness.set_caps(video_caps("NV12", small));
    drain();
    out.emplace(harness.element());
    gate.close();
  }
  void TearDown() override { gate.open(); }

  void push(std::initializer_list<int> numbers) {
    for (const int number : numbers) ASSERT_EQ(harness.push(frame(number)), GST_FLOW_OK);
  }

  bool ask(GstQuery* query) const { return gst_pad_peer_query(harness.get()->srcpad, query); }
  void drain() const { ask(adopt(gst_query_new_drain()).get()); }

  // What the element asks of a decoder's pool.
  guint reserved_buffers() const {
    const auto caps = adopt(gst_pad_get_current_caps(harness.get()->srcpad));
    const auto query = adopt(gst_query_new_allocation(caps.get(), TRUE));
    EXPECT_TRUE(ask(query.get()));
    guint minimum = 0;
    gst_query_parse_nth_allocation_pool(query.get(), 0, nullptr, nullptr, &minimum, nullptr);
    return minimum;
  }

  void flush() {
    harness.push(gst_event_new_flush_start());
    harness.push(gst_event_new_flush_stop(TRUE));
    harness.push(new_segment());
  }

  const std::string element = "cldetect batch-size=1 nireq=3 model=" + tiny_model();
  Gate gate;
  std::optional<Departures> out;
  Harness harness{element, gate.context()};
};

TEST_F(DetectFlow, SeveralFramesAreOnTheDeviceAndLeaveInOrder) {
  push({0, 1, 2});
  ASSERT_TRUE(gate.holds(3));
  gate.complete(2);
  gate.complete(1);
  EXPECT_THAT(out->so_far(), IsEmpty());
  gate.complete(0);
  EXPECT_THAT(out->up_to("2"), ElementsAre("0", "1", "2"));
}

TEST_F(DetectFlow, AFinishedFrameWaitsForNeitherTheNextNorMoreInput) {
  push({0, 1});
  gate.complete();
  EXPECT_THAT(out->up_to("0"), ElementsAre("0"));
  EXPECT_THAT(read_objects(harness.pull().get(), small), testing::Not(IsEmpty()));
}

TEST_F(DetectFlow, EventsAndSkippedFramesKeepTheirPlaces) {
  g_object_set(harness.element(), "inference-interval", 2, nullptr);
  push({0, 1});
  harness.push(gst_event_new_gap(2, 1));
  push({3});
  harness.push(gst_event_new_eos());
  ASSERT_TRUE(gate.holds(2));
  EXPECT_THAT(out->so_far(), IsEmpty());
  gate.open();
  EXPECT_THAT(out->up_to("eos"), ElementsAre("0", "1", "gap", "3", "eos"));
  for (const bool inferred : {true, false, true}) {
    EXPECT_EQ(!read_objects(harness.pull().get(), small).empty(), inferred);
  }
  EXPECT_EQ(statistic(harness.element(), "frames"), 3U);
  EXPECT_EQ(statistic(harness.element(), "inferred-frames"), 2U);
}

TEST_F(DetectFlow, FramesInFlightKeepTheirSizeThroughNewCaps) {
  push({0});
  harness.set_caps(video_caps("NV12", large));
  harness.push(frame(1, large));
  gate.open();
  EXPECT_THAT(out->up_to("1"), ElementsAre("0", "caps", "1"));
  const Box before = read_objects(harness.pull().get(), small).at(0).box;
  const Box after = read_objects(harness.pull().get(), large).at(0).box;
  EXPECT_EQ(whole_pixels(before).width, 8);
  EXPECT_EQ(whole_pixels(after).width, 16);
  EXPECT_THAT(harness.messages().infos, testing::Contains(testing::StartsWith("Running")).Times(1))
      << "The model was opened again";
}

TEST_F(DetectFlow, InputBlocksAtTheReservedCountUntilAFlush) {
  const guint reserved = reserved_buffers();
  ASSERT_GT(reserved, 3U);
  auto pushing = std::async(std::launch::async, [&] {
    guint accepted = 0;
    while (harness.push(frame(0)) == GST_FLOW_OK) ++accepted;
    return accepted;
  });
  EXPECT_TRUE(eventually([&] { return statistic(harness.element(), "frames") >= reserved - 1; }));
  harness.push(gst_event_new_flush_start());
  EXPECT_LT(pushing.get(), reserved);
}

TEST_F(DetectFlow, NothingFromBeforeAFlushLeavesAfterItButTheCaps) {
  push({0, 1});
  harness.set_caps(video_caps("NV12", large));
  harness.push(gst_event_new_eos());
  ASSERT_TRUE(gate.holds(2));
  flush();
  harness.push(frame(7, large));
  gate.open();
  EXPECT_THAT(out->up_to("7"), ElementsAre("caps", "segment", "7"));
  EXPECT_THAT(harness.messages().errors, IsEmpty());
}

TEST_F(DetectFlow, AFlushThatEndsDuringAStopLeavesNoTask) {
  g_object_set(harness.element(), "inference-interval", 2, nullptr);
  const auto pad = adopt(gst_element_get_static_pad(harness.element(), "src"));
  // A skipped frame is freed as the flush ends, just before the task starts again.
  auto skipped = frame(1);
  gst_mini_object_weak_ref(
      GST_MINI_OBJECT(skipped.get()),
      [](gpointer source, GstMiniObject*) { gst_pad_set_active(GST_PAD(source), FALSE); },
      pad.get());
  push({0});
  harness.push(std::move(skipped));
  flush();
  ASSERT_FALSE(gst_pad_is_active(pad.get()));
  EXPECT_EQ(gst_pad_get_task_state(pad.get()), GST_TASK_STOPPED);
}

TEST_F(DetectFlow, ASerializedQueryFollowsTheFramesBeforeIt) {
  push({0, 1});
  auto drained = std::async(std::launch::async, [&] {
    drain();
    return gst_harness_buffers_received(harness.get());
  });
  gate.complete();
  gate.complete();
  EXPECT_EQ(drained.get(), 2U);
}

TEST_F(DetectFlow, LatencyCoversTheDelayAndTheFramesHeld) {
  const auto latency = [&] {
    const auto query = adopt(gst_query_new_latency());
    EXPECT_TRUE(gst_pad_peer_query(harness.get()->sinkpad, query.get()));
    std::pair<GstClockTime, GstClockTime> range;
    gst_query_parse_latency(query.get(), nullptr, &range.first, &range.second);
    return range;
  };
  gst_pad_add_probe(
      harness.get()->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM,
      [](GstPad*, GstPadProbeInfo* info, gpointer) {
        if (GST_QUERY_TYPE(info->data) != GST_QUERY_LATENCY) return GST_PAD_PROBE_OK;
        gst_query_set_latency(GST_QUERY(info->data), TRUE, 1000, 2000);
        return GST_PAD_PROBE_HANDLED;
      },
      nullptr, nullptr);
  EXPECT_EQ(latency().first, 1000U);
  EXPECT_EQ(latency().second, 2000 + (reserved_buffers() - 1) * 40 * GST_MSECOND);

  push({0});
  gate.complete();
  out->up_to("0");
  const uint64_t delay = statistic(harness.element(), "delay");
  EXPECT_GT(delay, 0U);
  EXPECT_GE(latency().first, 1000 + delay);
  EXPECT_GE(latency().second, latency().first);
  EXPECT_EQ(harness.messages().latency_changes, 1);
}

TEST_F(DetectFlow, OnlyALiveSourceHasFramesSkippedWhenTheDeviceHoldsItUp) {
  g_object_set(harness.element(), "max-lag", 0.001F, nullptr);
  for (const bool live : {false, true}) {
    gst_harness_set_live(harness.get(), live);
    harness.push(new_segment());
    gate.close();
    push({0});
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    gate.open();
    out->up_to("0");
    push({1});
    out->up_to("1");
    EXPECT_EQ(statistic(harness.element(), "skipped-frames"), live ? 1U : 0U);
  }
}

TEST_F(DetectFlow, AFailedBatchIsOneErrorAfterTheFramesBeforeIt) {
  push({0, 1, 2});
  ASSERT_TRUE(gate.holds(3));
  gate.complete();
  gate.fail("the device was lost");
  gate.fail("the device is still lost");
  EXPECT_THAT(out->up_to("eos"), ElementsAre("0", "eos"));
  EXPECT_NE(harness.push(frame(3)), GST_FLOW_OK);
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("the device was lost")));
}

TEST_F(DetectFlow, StoppingReturnsEveryBufferOnceTheDeviceIsDone) {
  const Ref<GstBuffer> buffer = frame(0);
  harness.push(buffer);
  ASSERT_TRUE(gate.holds(1));
  auto stopping = std::async(std::launch::async, [&] {
    gst_element_set_state(harness.element(), GST_STATE_READY);
    return GST_MINI_OBJECT_REFCOUNT_VALUE(buffer.get());
  });
  // The FIFO lets go, but the device still reads the frame.
  EXPECT_TRUE(eventually([&] { return GST_MINI_OBJECT_REFCOUNT_VALUE(buffer.get()) == 2; }));
  gate.open();
  EXPECT_EQ(stopping.get(), 1);
  EXPECT_THAT(out->so_far(), IsEmpty());
  gst_element_set_state(harness.element(), GST_STATE_PLAYING);
}

TEST_F(DetectFlow, AnAllocationQueryIsRefusedWhileItStops) {
  const auto caps = adopt(gst_pad_get_current_caps(harness.get()->srcpad));
  const Ref<GstBuffer> buffer = frame(0);
  harness.push(buffer);
  ASSERT_TRUE(gate.holds(1));
  auto stopping =
      std::async(std::launch::async, gst_element_set_state, harness.element(), GST_STATE_READY);
  EXPECT_TRUE(eventually([&] { return GST_MINI_OBJECT_REFCOUNT_VALUE(buffer.get()) == 2; }));
  EXPECT_FALSE(ask(adopt(gst_query_new_allocation(caps.get(), TRUE)).get()));
  gate.open();
  stopping.get();
  gst_element_set_state(harness.element(), GST_STATE_PLAYING);
}

TEST_F(DetectFlow, DownstreamsResultReachesUpstreamUntilTheNextSegment) {
  gate.open();
  const gulong refusal = gst_pad_add_probe(
      harness.get()->sinkpad, GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad*, GstPadProbeInfo* info, gpointer) {
        gst_buffer_unref(GST_BUFFER(info->data));
        GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_EOS;
        return GST_PAD_PROBE_HANDLED;
      },
      nullptr, nullptr);
  harness.push(frame(0));
  drain();
  EXPECT_EQ(harness.push(frame(1)), GST_FLOW_EOS);
  drain();
  gst_pad_remove_probe(harness.get()->sinkpad, refusal);
  harness.push(new_segment());
  EXPECT_EQ(harness.push(frame(2)), GST_FLOW_OK);
}

TEST_F(DetectFlow, ABlockedSinkHoldsUpNoOtherStreamOfTheModel) {
  gate.open();
  gst_pad_add_probe(
      harness.get()->sinkpad, GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_OK; }, nullptr, nullptr);
  push({0, 1, 2});

  Harness other(element, gate.context());
  other.set_caps(video_caps("NV12", large));
  for (GstClockTime number = 0; number < 20; ++number) {
    other.push(frame(static_cast<int>(number), large));
    EXPECT_EQ(GST_BUFFER_PTS(other.pull().get()), number);
  }
  EXPECT_EQ(gst_harness_buffers_received(harness.get()), 0U);
  flush();
}

TEST(DetectPipeline, AnErrorComesAfterTheFramesBeforeItHaveReachedTheSink) {
  Pipeline pipeline("appsrc name=source format=time caps=" + video_caps("NV12", small) +
                    " ! cldetect model=" + tiny_model() +
                    " ! queue ! identity sleep-time=20000 ! fakesink name=sink");
  for (const auto& buffer :
       {frame(0), frame(1), frame(2), adopt(gst_buffer_new_allocate(nullptr, 9, nullptr))}) {
    GstFlowReturn flow{};
    g_signal_emit_by_name(pipeline.element("source").get(), "push-buffer", buffer.get(), &flow);
  }
  pipeline.run();  // It stops at the error.
  EXPECT_THAT(pipeline.messages.errors, ElementsAre(HasSubstr("9 bytes")));
  EXPECT_EQ(pipeline.frames.size(), 3U);
}

TEST(DetectPipeline, SeeksWhilePrerolledAndAfterTheEnd) {
  Pipeline pipeline(
      "videotestsrc ! video/x-raw,width=64,height=64,framerate=10/1 ! cldetect model=" +
      tiny_model() + " ! fakesink name=sink");
  gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  for (const GstClockTime start : {5 * GST_SECOND, 1 * GST_SECOND, 9 * GST_SECOND}) {
    gst_element_get_state(pipeline.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
    pipeline.frames.clear();
    ASSERT_TRUE(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                 GST_SEEK_TYPE_SET, start, GST_SEEK_TYPE_SET,
                                 start + 2 * GST_SECOND - 1));
    pipeline.play();
    ASSERT_EQ(pipeline.frames.size(), 20U);
    for (size_t i = 0; i < pipeline.frames.size(); ++i) {
      EXPECT_EQ(pipeline.frames[i].pts, start + i * GST_SECOND / 10);
    }
  }
  EXPECT_THAT(pipeline.messages.errors, IsEmpty());
}

TEST(DetectPipeline, SurvivesSeeksAndStopsAtAnyMoment) {
  const std::string detect = " ! cldetect model=" + tiny_model();
  Pipeline pipeline("videotestsrc name=source ! video/x-raw,width=64,height=64" + detect + detect +
                    " ! cloverlay ! fakesink name=sink");
  Harness keeps_the_model_open(detect.substr(3));
  keeps_the_model_open.set_caps(video_caps("NV12", small));
  const Owned<GRand, g_rand_free> random(g_rand_new_with_seed(1));
  for (int step = 0; step < 300; ++step) {
    const int action = g_rand_int_range(random.get(), 0, 5);
    if (action < 3) {
      gst_element_set_state(pipeline.get(), static_cast<GstState>(GST_STATE_READY + action));
    } else {
      gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0);
    }
    g_usleep(g_rand_int_range(random.get(), 0, 3000));
  }
  gst_element_set_state(pipeline.get(), GST_STATE_READY);

  pipeline.frames.clear();
  g_object_set(pipeline.element("source").get(), "num-buffers", 30, nullptr);
  pipeline.run();
  EXPECT_THAT(pipeline.messages.errors, IsEmpty());
  EXPECT_EQ(pipeline.frames.size(), 30U);
}

}  // namespace
}  // namespace clnn::gst::test
