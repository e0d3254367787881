#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <set>

#include "tests/gst/rig/broker_stream.h"
#include "tests/gst/rig/files.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr int kBroker = 1;
constexpr int kPartitions = 4;
constexpr int16_t kProduceRequest = 0;
constexpr int16_t kInitProducerIdRequest = 22;

// librdkafka's mock cluster, which speaks Kafka's protocol on a loopback port.
class Kafka : public testing::Test {
 protected:
  using Client = Owned<rd_kafka_t, rd_kafka_destroy>;

  Kafka() { rd_kafka_mock_topic_create(cluster.get(), "results", kPartitions, 1); }

  static Client make_client(rd_kafka_type_t type) {
    rd_kafka_conf_t* configuration = rd_kafka_conf_new();
    rd_kafka_conf_set(configuration, "log_level", "0", nullptr, 0);
    return Client(rd_kafka_new(type, configuration, nullptr, 0));
  }

  std::string properties(const std::string& more = "") const {
    return fmt::format("method=kafka drain-timeout=60 address={} {}",
                       rd_kafka_mock_cluster_bootstraps(cluster.get()), more);
  }

  // The frame numbers of the first messages.
  std::vector<int> receive(size_t count) {
    const Client reader = make_client(RD_KAFKA_CONSUMER);
    rd_kafka_brokers_add(reader.get(), rd_kafka_mock_cluster_bootstraps(cluster.get()));
    const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
        rd_kafka_topic_new(reader.get(), "results", nullptr));
    const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(reader.get()));
    for (int partition = 0; partition < kPartitions; ++partition) {
      rd_kafka_consume_start_queue(topic.get(), partition, RD_KAFKA_OFFSET_BEGINNING, queue.get());
    }
    std::vector<int> frames;
    eventually([&] {
      const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(
          rd_kafka_consume_queue(queue.get(), 10));
      if (message && !message->err) {
        frames.push_back(frame_number({static_cast<char*>(message->payload), message->len}));
        keys.emplace(static_cast<char*>(message->key), message->key_len);
      }
      return frames.size() >= count;
    });
    for (int partition = 0; partition < kPartitions; ++partition) {
      rd_kafka_consume_stop(topic.get(), partition);
    }
    return frames;
  }

  Client host = make_client(RD_KAFKA_PRODUCER);
  Owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster{
      rd_kafka_mock_cluster_new(host.get(), 1)};
  std::set<std::string> keys;
};

TEST_F(Kafka, LosesNothingWhileTheBrokerIsLateOrAway) {
  rd_kafka_mock_broker_set_down(cluster.get(), kBroker);
  BrokerStream stream(properties("source=gate"));
  stream.send(100);
  ASSERT_TRUE(stream.warns("No connection to the Kafka broker"));
  rd_kafka_mock_broker_set_up(cluster.get(), kBroker);
  ASSERT_TRUE(eventually([&] { return stream.count("sent") == 100; }));

  rd_kafka_mock_broker_set_down(cluster.get(), kBroker);
  stream.send(1200);  // More than the library is given at once.
  rd_kafka_mock_broker_set_up(cluster.get(), kBroker);
  stream.end();
  EXPECT_EQ(stream.count("sent"), 1300U);
  EXPECT_EQ(receive(1300), numbers(0, 1300));
  EXPECT_THAT(keys, ElementsAre("gate"));
}

TEST_F(Kafka, KeepsTheNewestPastTheLimit) {
  rd_kafka_mock_broker_set_down(cluster.get(), kBroker);
  BrokerStream stream(properties("buffer-limit=5000"));
  stream.send(200);
  EXPECT_LE(stream.count("waiting-bytes"), 5000U);
  rd_kafka_mock_broker_set_up(cluster.get(), kBroker);
  stream.end();
  EXPECT_EQ(receive(200 - stream.count("dropped")).back(), 199);
  EXPECT_TRUE(stream.fails(fmt::format("{} of 200 messages", stream.count("dropped"))));
}

TEST_F(Kafka, ASourceThatIsNotLiveWaitsAndLosesNothing) {
  BrokerStream stream(properties("buffer-limit=2000"), /*live=*/false);
  stream.send(200);
  stream.end();
  EXPECT_EQ(receive(200), numbers(0, 200));
}

TEST_F(Kafka, WhatTheBrokerRejectsIsAnError) {
  rd_kafka_mock_push_request_errors(cluster.get(), kProduceRequest, 1,
                                    RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
  BrokerStream stream(properties());
  stream.send(1);
  stream.end();
  EXPECT_TRUE(stream.fails("Topic authorization failed, for the topic results"));
}

TEST_F(Kafka, NamesTheSettingWhenIdempotenceIsRefused) {
  rd_kafka_mock_push_request_errors(cluster.get(), kInitProducerIdRequest, 1,
                                    RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED);
  const ScratchFolder folder;
  for (const char* settings : {"{}", R"({"acks":1})"}) {
    BrokerStream refused(properties("kafka-config=" + folder.write("a.json", settings)));
    refused.push(result_frame(0));
    refused.end();
    EXPECT_TRUE(refused.fails("enable.idempotence"));
  }
  BrokerStream plain(
      properties("kafka-config=" + folder.write("a.json", R"({"enable.idempotence":false})")));
  plain.send(3);
  plain.end();
  EXPECT_EQ(receive(3), numbers(0, 3));
}

TEST_F(Kafka, StartsAgainAfterAFatalError) {
  rd_kafka_mock_push_request_errors(cluster.get(), kProduceRequest, 1,
                                    RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
  BrokerStream stream(properties());
  stream.send(5);
  stream.end();
  EXPECT_TRUE(stream.warns("No connection"));
  EXPECT_EQ(receive(5), numbers(0, 5));
}

TEST_F(Kafka, TakesSettingsFromAFile) {
  const ScratchFolder folder;
  BrokerStream stream(
      properties("kafka-config=" + folder.write("a.json", R"({"message.max.bytes":1000})")));
  stream.pass(std::vector<Object>(20, {.box = {0, 0, 9, 9}}));
  stream.end();
  EXPECT_TRUE(stream.fails("too large"));

  for (const auto& [file, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"sasl.password":"s3cret)", "must be a JSON object"},
           {R"({"sasl.pasword":"s3cret"})", "no setting sasl.pasword"},
           {R"({"acks":"s3cret"})", "value for acks"}}) {
    Harness harness("clpublish topic=t " + properties("kafka-config=" + folder.write("b", file)));
    EXPECT_THAT(harness.messages().errors,
                ElementsAre(AllOf(HasSubstr(cause), Not(HasSubstr("s3cret")))));
  }
}

}  // namespace
}  // namespace clnn::gst::test
