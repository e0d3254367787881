#include <gmock/gmock.h>

#include <future>

#include "gst/support/secret_property.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/servers.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class CameraPipeline : public testing::Test {
 protected:
  void play(const std::string& description) {
    pipeline.emplace(description);
    gst_element_set_state(pipeline->get(), GST_STATE_PLAYING);
  }

  uint64_t count(const char* element, const char* name) const {
    return statistic(pipeline->element(element).get(), name);
  }

  bool gets_frames(const char* publisher) const {
    const uint64_t before = count(publisher, "sent");
    return eventually([&] { return count(publisher, "sent") > before + 10; });
  }

  bool warns() {
    const auto bus = adopt(gst_element_get_bus(pipeline->get()));
    const auto warning =
        adopt(gst_bus_timed_pop_filtered(bus.get(), 60 * GST_SECOND, GST_MESSAGE_WARNING));
    if (warning) pipeline->messages.add(warning.get());
    return !!warning;
  }

  // As gst-launch-1.0 -e does.
  void end() {
    gst_element_send_event(pipeline->get(), gst_event_new_eos());
    pipeline->run();
  }

  static std::string branch(const std::string& uri, const std::string& name) {
    return fmt::format(
        "clsource uri={0} name={1}_source max-reconnect-interval=1"
        " ! clpublish name={1} file-path=/dev/null ! videorate drop-only=true ! fakesink ",
        uri, name);
  }

  std::optional<Pipeline> pipeline;
};

class Cameras : public CameraPipeline {
 protected:
  void SetUp() override { PROGRAM_OR_SKIP("mediamtx"); }
};

TEST_F(Cameras, OneThatIsLateOrKilledComesBackAndHoldsNoOtherUp) {
  Camera steady;
  Camera failing;
  steady.start();
  play(branch(steady.uri(), "steady") + "sync=true " + branch(failing.uri(), "failing") +
       "name=sink sync=true");
  ASSERT_TRUE(gets_frames("steady"));
  for (int life = 0; life < 2; ++life) {
    failing.start();
    ASSERT_TRUE(gets_frames("failing"));
    failing.stop();
    ASSERT_TRUE(gets_frames("steady"));
  }
  EXPECT_EQ(count("steady_source", "connections"), 1U);
  EXPECT_EQ(count("failing_source", "connections"), 2U);
  end();
  EXPECT_THAT(pipeline->messages.errors, IsEmpty());
  EXPECT_THAT(pipeline->messages.warnings, testing::Contains(HasSubstr(failing.address())));
  EXPECT_THAT(pipeline->messages.warnings, Each(Not(HasSubstr("s3cret"))));
  EXPECT_THAT(pipeline->messages.infos, testing::Contains(HasSubstr("is back")));
  EXPECT_EQ(pipeline->frames.back().size, (Size{160, 120}));
}

TEST_F(Cameras, OneThatFallsSilentIsGivenUpAndItsTimeGoesOn) {
  Camera camera;
  camera.start();
  const std::string path = camera.folder / "out.jsonl";
  play("clsource timeout=3 uri=" + camera.uri() + " ! clpublish name=out file-path=" + path +
       " ! fakesink name=sink");
  ASSERT_TRUE(gets_frames("out"));
  camera.freeze();
  while (!testing::Value(pipeline->messages.warnings, testing::Contains(HasSubstr("for 3 s")))) {
    ASSERT_TRUE(warns());
  }
  camera.stop();
  camera.start();
  ASSERT_TRUE(gets_frames("out"));
  end();

  std::vector<uint64_t> times;
  std::istringstream lines(read_text(path));
  for (std::string line; std::getline(lines, line);) {
    times.push_back(std::stoull(line.substr(line.find(R"("timestamp":)") + 12)));
  }
  EXPECT_TRUE(std::ranges::is_sorted(times));
  EXPECT_GT(times.back() - times.front(), 3 * GST_SECOND);
}

TEST_F(Cameras, APipelineThatIsSlowToTakeCapsIsNoOutage) {
  Camera camera;
  camera.start();
  pipeline.emplace("clsource name=source timeout=3 uri=" + camera.uri() +
                   " ! clpublish name=out file-path=/dev/null ! fakesink name=sink");
  const auto build_a_model = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*data*/) {
    if (GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) g_usleep(4UL * G_USEC_PER_SEC);
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(adopt(gst_element_get_static_pad(pipeline->element("out").get(), "sink")).get(),
                    GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, build_a_model, nullptr, nullptr);
  gst_element_set_state(pipeline->get(), GST_STATE_PLAYING);
  EXPECT_TRUE(gets_frames("out"));
  EXPECT_EQ(count("source", "connections"), 1U);
}

TEST_F(Cameras, PlayAgainAfterAPauseOrAStop) {
  Camera camera;
  camera.start();
  play(branch(camera.uri(), "out") + "name=sink sync=true");
  for (const GstState state : {GST_STATE_PAUSED, GST_STATE_NULL}) {
    ASSERT_TRUE(gets_frames("out"));
    gst_element_set_state(pipeline->get(), state);
    gst_element_set_state(pipeline->get(), GST_STATE_PLAYING);
  }
  EXPECT_TRUE(gets_frames("out"));
  const OwnedString dump(
      gst_debug_bin_to_dot_data(GST_BIN(pipeline->get()), GST_DEBUG_GRAPH_SHOW_VERBOSE));
  EXPECT_THAT(dump.get(), AllOf(HasSubstr(camera.address()), Not(HasSubstr("s3cret"))));
}

// As an application takes one camera out of a running pipeline.
TEST_F(Cameras, OneStopsWhileItsPadIsBlocked) {
  Camera camera;
  camera.start();
  play(branch(camera.uri(), "out") + "name=sink");
  ASSERT_TRUE(gets_frames("out"));
  const auto source = pipeline->element("out_source");
  const auto pad = adopt(gst_element_get_static_pad(source.get(), "src"));
  const gulong block =
      gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, nullptr, nullptr, nullptr);
  ASSERT_TRUE(eventually([&] { return gst_pad_is_blocking(pad.get()); }));
  auto stopping =
      std::async(std::launch::async, gst_element_set_state, source.get(), GST_STATE_NULL);
  EXPECT_TRUE(eventually(
      [&] { return stopping.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }));
  gst_pad_remove_probe(pad.get(), block);
  EXPECT_EQ(stopping.get(), GST_STATE_CHANGE_SUCCESS);
}

TEST_F(Cameras, AWrongPasswordIsAWarningAndThePipelineCanEnd) {
  Camera camera;
  camera.start();
  play(branch(camera.uri("wr0ng"), "out") + "name=sink");
  ASSERT_TRUE(warns());
  end();
  EXPECT_THAT(pipeline->messages.warnings,
              ElementsAre(AllOf(HasSubstr("Unauthorized"), Not(HasSubstr("wr0ng")))));
  EXPECT_THAT(pipeline->messages.errors, IsEmpty());
}

TEST_F(Cameras, CapsThatThePipelineRefusesAreAnError) {
  Camera camera;
  camera.start();
  play("clsource uri=" + camera.uri() + " ! video/x-raw,width=999 ! fakesink name=sink");
  pipeline->run();
  EXPECT_THAT(pipeline->messages.errors, Not(IsEmpty()));
}

TEST_F(Cameras, OneWithTlsIsTrustedByItsCertificateAlone) {
  Camera camera(/*tls=*/true);
  camera.start();
  make_certificate(camera.folder / "other");
  const std::string uri = "rtsps" + camera.uri().substr(4);
  for (const std::string& trust : {std::string(), " tls-ca-file=" + camera.folder / "other.pem"}) {
    play(branch(uri + trust, "out") + "name=sink");
    ASSERT_TRUE(warns());
    EXPECT_THAT(pipeline->messages.warnings, ElementsAre(HasSubstr("unknown authority")));
  }
  if (!adopt(gst_element_factory_find("srtpdec"))) {
    GTEST_SKIP() << "needs GStreamer's srtp plugin, as MediaMTX sends SRTP inside TLS";
  }
  play(branch(uri + " tls-ca-file=" + camera.folder / "camera.pem", "out") + "name=sink");
  EXPECT_TRUE(gets_frames("out"));
}

class CameraOverHttp : public CameraPipeline {
 protected:
  static constexpr GstClockTime kFrameTime = GST_SECOND / 20;

  static std::string requested_path(const ScriptedServer::Client& client) {
    std::string request;
    for (std::string byte; !request.ends_with("\r\n\r\n") && !(byte = client.read(1)).empty();)
      request += byte;
    std::string path;
    std::istringstream(request) >> path >> path;
    return path;
  }

  // Returns whether the client took them all.
  bool send_frames(const ScriptedServer::Client& client, int count) const {
    requested_path(client);
    bool taken = client.write(
        "HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=b\r\n\r\n");
    for (; taken && count > 0; --count) {
      taken = client.write(
          fmt::format("--b\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n{}\r\n",
                      jpeg.size(), jpeg));
      g_usleep(kFrameTime / GST_USECOND);
    }
    return taken;
  }

  void TearDown() override { pipeline.reset(); }

  const ScratchFolder folder;
  const std::string jpeg = [this] {
    Pipeline(
        "videotestsrc num-buffers=1 ! video/x-raw,format=I420 ! tee name=both ! queue ! fakesink "
        "name=sink both. ! queue ! jpegenc ! filesink location=" +
        folder / "a.jpg")
        .run();
    return read_text(folder / "a.jpg");
  }();
  std::optional<ScriptedServer> camera;
};

TEST_F(CameraOverHttp, GivesItsFirstFramesAtOnceWithTheTimesOfTheirArrival) {
  camera.emplace([this](const auto& client) {
    if (send_frames(client, 6)) client.read(1);
  });
  play("clsource timeout=600 uri=http://" + camera->address() +
       " ! clpublish name=out file-path=/dev/null ! fakesink name=sink");
  ASSERT_TRUE(eventually([&] { return count("out", "sent") == 6; }));
  end();
  const auto& frames = pipeline->frames;
  ASSERT_EQ(frames.size(), 6U);
  ASSERT_TRUE(GST_CLOCK_TIME_IS_VALID(frames.back().pts));
  EXPECT_GE(frames.back().pts, 2 * kFrameTime);
  EXPECT_TRUE(std::ranges::is_sorted(frames, {}, &Pipeline::Output::pts));
}

TEST_F(CameraOverHttp, GivesTheDurationsThatVideorateNeeds) {
  camera.emplace([this](const auto& client) { send_frames(client, 1000); });
  play(branch("http://" + camera->address(), "out") + "name=sink");
  EXPECT_TRUE(gets_frames("out"));
}

TEST_F(CameraOverHttp, IsOneStreamThroughReconnectionsWhoseEventsHoldNoAddress) {
  camera.emplace([this](const auto& client) { send_frames(client, 2); });
  pipeline.emplace("clsource name=source uri=http://" + camera->address() +
                   "/s3cret ! fakesink name=sink");
  std::string events;
  const auto record = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer all) {
    if (const GstStructure* fields = gst_event_get_structure(GST_EVENT(info->data))) {
      *static_cast<std::string*>(all) += OwnedString(gst_structure_to_string(fields)).get();
    }
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(
      adopt(gst_element_get_static_pad(pipeline->element("sink").get(), "sink")).get(),
      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, record, &events, nullptr);
  gst_element_set_state(pipeline->get(), GST_STATE_PLAYING);
  EXPECT_TRUE(eventually([&] { return count("source", "connections") >= 3; }));
  end();
  EXPECT_THAT(events, AllOf(HasSubstr("StreamStart"), Not(HasSubstr("s3cret"))));
  EXPECT_EQ(events.find("StreamStart"), events.rfind("StreamStart"));
}

TEST_F(CameraOverHttp, HasNoPasswordInAWarningEvenIfItQuotesTheRequest) {
  camera.emplace([](const auto& client) {
    client.write("HTTP/1.0 500 Cannot serve " + requested_path(client) + "\r\n\r\n");
  });
  for (const char* path : {"/s3cret", "/a?user=ann@example.com&pwd=s3cret", "/a?pwd=x@s3cret"}) {
    play(branch("http://" + camera->address() + path, "out") + "name=sink");
    ASSERT_TRUE(warns());
    EXPECT_THAT(pipeline->messages.warnings,
                ElementsAre(AllOf(HasSubstr(camera->address()), HasSubstr("Cannot serve"),
                                  Not(HasSubstr("s3cret")))));
  }
}

TEST(CameraAddress, IsShownAsItsSchemeHostAndPort) {
  for (const auto& [address, shown] : std::vector<std::pair<std::string, std::string>>{
           {"rtsp://ann:p@ss@gate.example:554/live", "rtsp://gate.example:554"},
           {"rtsp://gate/user=ann_password=pass", "rtsp://gate"},
           {"srt://[::1]:9000?passphrase=pass", "srt://[::1]:9000"},
           {"http://10.0.0.2/a?pwd=x@pass", "http://10.0.0.2"},
           {"http://gate/a?pwd=x@pass", "http://***"},
           {"rtsp://ann:123/456@gate/live", "rtsp://***"},
           {"rtsp://ann:p@a#ss@gate", "rtsp://***"},
           {"rtsp://ann:pass", "rtsp://***"},
           {"rtsp://gate:554;password=pass", "rtsp://***"},
           {"rtsp:/ann:pass@gate", "***"},
           {"ann:pass://@gate", "***"},
           {"ann:pass@one:9092,two:9092", "one:9092,two:9092"},
           {"", ""}}) {
    EXPECT_EQ(without_credentials(address), shown);
  }
}

TEST(CameraAddress, MustBeOneThatCanBePlayed) {
  for (const auto& [uri, cause] : std::vector<std::pair<std::string, std::string>>{
           {"camera", "must be like"},
           {"file:///a.mp4", "uridecodebin"},
           {"abc://d", "abc://"},
           {"rtsp://127.0.0.1:1 tls-ca-file=a.pem", "is for rtsps://"},
           {"rtsps://127.0.0.1:1 tls-ca-file=no-such.pem", "No such file"},
           {"rtsps://127.0.0.1:1 tls-ca-file=/dev/null", "no PEM certificate"}}) {
    Pipeline pipeline("clsource uri=" + uri + " ! fakesink name=sink");
    pipeline.run();
    EXPECT_THAT(pipeline.messages.errors, ElementsAre(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace clnn::gst::test
