#include <mosquitto.h>

#include <future>

#include "tests/gst/rig/broker_stream.h"
#include "tests/gst/rig/servers.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Mqtt : public testing::Test {
 protected:
  void SetUp() override {
    PROGRAM_OR_SKIP("mosquitto");
    mosquitto_lib_init();
  }

  // Leaves the broker stopped, with a saved subscription that collects all that it ever gets.
  void subscribe() {
    broker.configure();
    broker.start();
    receive(0);
    broker.stop(SIGTERM);
  }

  // The frame numbers of the next messages.
  std::vector<int> receive(size_t count) const {
    struct Inbox {
      std::vector<int> frames;
      bool subscribed = false;
    } inbox;
    const Owned<mosquitto, mosquitto_destroy> client(mosquitto_new("reader", false, &inbox));
    mosquitto_subscribe_callback_set(client.get(),
                                     [](mosquitto*, void* data, int, int, const int*) {
                                       static_cast<Inbox*>(data)->subscribed = true;
                                     });
    mosquitto_message_callback_set(client.get(),
                                   [](mosquitto*, void* data, const mosquitto_message* message) {
                                     static_cast<Inbox*>(data)->frames.push_back(
                                         frame_number(static_cast<const char*>(message->payload)));
                                   });
    mosquitto_connect(client.get(), "127.0.0.1", broker.port, 60);
    mosquitto_subscribe(client.get(), nullptr, "results", 1);
    eventually([&] {
      mosquitto_loop(client.get(), 10, 1);
      return inbox.subscribed && inbox.frames.size() >= count;
    });
    return inbox.frames;
  }

  std::string properties(const std::string& more = "") const {
    return "method=mqtt address=" + broker.address() + " " + more;
  }

  void run(const std::vector<std::string>& command) const {
    ASSERT_EQ(Process(command, file("tool.log")).wait(), 0) << read_text(file("tool.log"));
  }

  std::string file(const std::string& name) const { return broker.folder / name; }

  void start_with_tls(const std::string& settings) {
    make_certificate(file("server"));
    broker.configure("certfile " + file("server.pem") + "\nkeyfile " + file("server.key") + "\n" +
                     settings);
    broker.start();
  }

  std::string password_settings() const {
    run({"mosquitto_passwd", "-b", "-c", file("passwords"), "ada", "s3cret"});
    return "password_file " + file("passwords");
  }

  std::string secure(const std::string& host = "localhost") const {
    return fmt::format("method=mqtt address=mqtts://{}:{} ", host, broker.port);
  }

  Mosquitto broker;
};

TEST_F(Mqtt, LosesNothingWhileTheBrokerIsLateOrKilled) {
  subscribe();
  BrokerStream stream(properties());
  stream.send(100);
  ASSERT_TRUE(stream.warns("Connection refused"));
  broker.start();
  ASSERT_EQ(receive(100), numbers(0, 100));
  ASSERT_TRUE(eventually([&] { return stream.count("sent") == 100; }));

  broker.freeze();  // Some of these are written to the socket, and die with the broker.
  stream.send(100);
  broker.stop();
  stream.send(100);
  broker.start();
  stream.end();
  EXPECT_EQ(stream.count("sent"), 300U);
  EXPECT_EQ(receive(200), numbers(100, 200));
  EXPECT_THAT(stream.messages().warnings, Each(HasSubstr("No connection")));
  EXPECT_THAT(stream.messages().infos, Contains(HasSubstr("Connected to the MQTT broker")));
}

TEST_F(Mqtt, DropsTheOldestPastTheLimitAndSaysHowMany) {
  subscribe();
  BrokerStream stream(properties("buffer-limit=5000"));
  stream.send(200);
  const int dropped = static_cast<int>(stream.count("dropped"));
  EXPECT_THAT(stream.count("waiting-bytes"), AllOf(testing::Gt(4800U), testing::Le(5000U)));
  broker.start();
  stream.end();
  EXPECT_EQ(receive(200 - dropped), numbers(dropped, 200 - dropped));
  EXPECT_TRUE(stream.warns("more than buffer-limit"));
  EXPECT_TRUE(stream.fails(fmt::format("{} of 200 messages", dropped)));
}

TEST_F(Mqtt, ASourceThatIsNotLiveWaitsAndLosesNothing) {
  subscribe();
  BrokerStream stream(properties("buffer-limit=1024 drain-timeout=60"), /*live=*/false);
  auto sending = std::async(std::launch::async, [&] {
    for (int frame = 0; frame < 200; ++frame) stream.push(result_frame(0));
    stream.push(
        result_frame(0, std::vector<Object>(20, {.box = {0, 0, 9, 9}})));  // Past the limit.
  });
  EXPECT_EQ(sending.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  EXPECT_LE(stream.count("waiting-bytes"), 1024U);
  broker.start();
  sending.get();
  stream.end();
  EXPECT_EQ(receive(201), numbers(0, 201));
  EXPECT_THAT(stream.messages().errors, IsEmpty());
}

TEST_F(Mqtt, ASourceThatIsNotLiveFailsIfTheBrokerNeverComes) {
  BrokerStream stream(properties("buffer-limit=1024 drain-timeout=0"), /*live=*/false);
  ASSERT_TRUE(stream.warns("No connection"));
  ASSERT_TRUE(eventually([&] { return stream.push(result_frame(0)) == GST_FLOW_ERROR; }));
  EXPECT_TRUE(stream.fails("Connection refused"));
}

TEST_F(Mqtt, WhatNeverArrivedIsOneErrorAtTheEndOrAtAStop) {
  for (const bool ends : {true, false}) {
    BrokerStream stream(properties("drain-timeout=0"));
    stream.send(7);
    if (ends) stream.end();
    gst_element_set_state(stream.element(), GST_STATE_READY);
    EXPECT_THAT(stream.messages().errors, ElementsAre(HasSubstr("7 messages")));
    EXPECT_EQ(stream.count("dropped"), 7U);
    gst_element_set_state(stream.element(), GST_STATE_PLAYING);
  }
}

TEST_F(Mqtt, AForbiddenTopicIsAnErrorForAnySource) {
  broker.configure("allow_anonymous true\nacl_file " + broker.folder.write("acl", "topic other\n"));
  broker.start();
  for (const bool live : {true, false}) {
    BrokerStream stream(properties(), live);
    ASSERT_TRUE(eventually([&] { return stream.push(result_frame(0)) == GST_FLOW_ERROR; }));
    EXPECT_TRUE(stream.fails("Not authorized, for the topic results"));
    EXPECT_EQ(stream.count("sent"), 0U);
  }
}

TEST_F(Mqtt, StopsDrainingForASeekOrAStop) {
  BrokerStream stream(properties("drain-timeout=86400"));
  for (const bool seek : {true, false}) {
    stream.send(1);
    auto ended = std::async(std::launch::async, [&] { stream.end(); });
    EXPECT_EQ(ended.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
    if (seek) {
      stream.push(gst_event_new_flush_start());
    } else {
      gst_element_set_state(stream.element(), GST_STATE_READY);
    }
    ended.get();
    if (seek) flush(stream);
  }
  gst_element_set_state(stream.element(), GST_STATE_PLAYING);
}

TEST_F(Mqtt, ALiveStreamGoesOnAfterAMessageThatIsTooLargeAndFailsAtItsEnd) {
  for (const std::string limit : {"max_packet_size 400", "message_size_limit 400"}) {
    broker.configure("allow_anonymous true\n" + limit);
    broker.start();
    BrokerStream stream(properties("drain-timeout=60"));
    stream.send(1);
    ASSERT_TRUE(eventually([&] { return stream.count("sent") == 1; }));
    stream.pass(std::vector<Object>(9, {.box = {0, 0, 9, 9}}));
    stream.send(3);
    stream.end();
    EXPECT_EQ(stream.count("sent"), 4U);
    EXPECT_THAT(stream.messages().errors,
                ElementsAre(AllOf(HasSubstr("1 of 5"), HasSubstr("too large"))));
    broker.stop();
  }
}

// It knows only MQTT 3.1.1, and hangs up on a packet of 128 bytes or more.
void serve_as_old_broker(const ScriptedServer::Client& client, bool answers_version_5) {
  using namespace std::string_literals;
  constexpr size_t kVersionAt = 6;
  const size_t id_at = "..results"s.size();
  for (std::string head; (head = client.read(2)).size() == 2 && (head[1] & 0x80) == 0;) {
    const std::string body = client.read(head[1]);
    if (head[0] == '\x32') client.write("\x40\2" + body.substr(id_at, 2));
    if (head[0] != '\x10') continue;
    const bool known = body.at(kVersionAt) == MQTT_PROTOCOL_V311;
    if (known || answers_version_5) client.write(known ? "\x20\2\0\0"s : "\x20\2\0\1"s);
    if (!known) return;
  }
}

TEST(Broker, MayKnowOnlyTheOldMqtt) {
  for (const bool answers : {true, false}) {
    const ScriptedServer broker([&](const auto& client) { serve_as_old_broker(client, answers); });
    BrokerStream stream("method=mqtt add-system-timestamp=false drain-timeout=60 address=" +
                        broker.address());
    stream.send(30);
    ASSERT_TRUE(eventually([&] { return stream.count("sent") == 30; }));
    EXPECT_THAT(stream.messages().warnings, IsEmpty());
    if (!answers) continue;
    stream.pass({{.box = {0, 0, 9, 9}}});
    stream.send(3);
    stream.end();
    EXPECT_EQ(stream.count("sent"), 33U);
    EXPECT_TRUE(stream.fails("may be too large"));
  }
}

TEST_F(Mqtt, LogsInOverTls) {
  start_with_tls(password_settings());
  BrokerStream stream(secure() + "username=ada tls-ca-file=" + file("server.pem") +
                      " password-file=" + broker.folder.write("secret", "s3cret\r\n"));
  stream.send(50);
  stream.end();
  EXPECT_EQ(stream.count("sent"), 50U);
  EXPECT_THAT(stream.messages().warnings, IsEmpty());
}

TEST_F(Mqtt, ShowsAClientCertificate) {
  make_certificate(file("client"), "-passout=pass:s3cret");
  start_with_tls("allow_anonymous true\nrequire_certificate true\ncafile " + file("client.pem"));
  BrokerStream stream(secure() + "tls-ca-file=" + file("server.pem") +
                      " tls-key-password=s3cret tls-certificate-file=" + file("client.pem") +
                      " tls-key-file=" + file("client.key"));
  stream.send(1);
  stream.end();
  EXPECT_EQ(stream.count("sent"), 1U);
}

TEST_F(Mqtt, TrustsNoUnknownCertificateAndNoOtherName) {
  start_with_tls("allow_anonymous true");
  BrokerStream unknown(secure());
  EXPECT_TRUE(unknown.warns("certificate verify failed"));
  BrokerStream other_name(secure("127.0.0.1") + "tls-ca-file=" + file("server.pem"));
  EXPECT_TRUE(other_name.warns("host name verification failed"));
#if CLNN_HAS_KAFKA
  // The handshake comes before the protocol, and Kafka's mock cluster has no TLS.
  BrokerStream kafka("method=kafka tls=true address=" + broker.address());
  kafka.send(1);
  EXPECT_TRUE(kafka.warns("certificate verify failed"));
#endif
}

TEST_F(Mqtt, FailsOnAWrongPasswordWithoutShowingIt) {
  broker.configure(password_settings());
  broker.start();
  BrokerStream stream(properties("username=ada password=wr0ng"));
  ASSERT_TRUE(eventually([&] { return stream.push(result_frame(0)) == GST_FLOW_ERROR; }));
  EXPECT_THAT(stream.messages().errors,
              ElementsAre(AllOf(HasSubstr("Not authorized"), Not(HasSubstr("wr0ng")))));
}

TEST(Broker, KeepsCredentialsOutOfDumpsAndErrors) {
  Pipeline pipeline(fmt::format(
      "videotestsrc ! clpublish method=mqtt topic=t address=mqtt://s3cret:s3cret@127.0.0.1:{}"
      " username=s3cret password=s3cret tls-key-password=s3cret ! fakesink name=sink",
      free_port()));
  const OwnedString dump(
      gst_debug_bin_to_dot_data(GST_BIN(pipeline.get()), GST_DEBUG_GRAPH_SHOW_VERBOSE));
  EXPECT_THAT(dump.get(), AllOf(HasSubstr("mqtt://127.0.0.1"), Not(HasSubstr("s3cret"))));
  pipeline.run();
  EXPECT_THAT(pipeline.messages.errors,
              ElementsAre(AllOf(HasSubstr("no credentials"), Not(HasSubstr("s3cret")))));
}

TEST(Broker, NamesAWrongSetting) {
  const std::string place = fmt::format("127.0.0.1:{}", free_port());
  const std::string valid = "method=mqtt topic=t address=" + place;
  for (const auto& [properties, cause] : std::vector<std::pair<std::string, std::string>>{
           {"method=mqtt topic=t", "address and topic"},
           {"topic=t address=" + place, "set method"},
           {"method=mqtt topic=t address=http://" + place, "address must be like"},
           {valid + "x", "address must be like"},
           {valid + "/?token=t", "no credentials"},
           {"method=mqtt topic=a/+/b address=" + place, "without + or #"},
           {valid + " password=p", "needs a username"},
           {valid + " password-file=no-such-file", "no-such-file: No such file"},
           {valid + " tls-ca-file=no-such-file", "no-such-file: No such file"},
           {valid + " tls-key-file=key", "go together"}}) {
    Harness harness("clpublish " + properties);
    EXPECT_FALSE(harness.started()) << properties;
    EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace clnn::gst::test
