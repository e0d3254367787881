#include <librdkafka/rdkafka.h>

#include <array>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "gst/publish/broker.h"
#include "gst/support/back_off.h"
#include "gst/support/element.h"

namespace clnn::gst {
namespace {

constexpr size_t kWindow = 1000;
constexpr size_t kMaxTopicLength = 249;

using Configuration = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Cause = std::array<char, 512>;

// Empty text leaves the default. Errors never quote a value, which may be a password.
void set(const Configuration& configuration, const std::string& name, const std::string& value) {
  if (value.empty()) return;
  Cause unused{};
  const auto result = rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(),
                                        unused.data(), unused.size());
  require(result != RD_KAFKA_CONF_UNKNOWN, "librdkafka has no setting {}", name);
  require(result == RD_KAFKA_CONF_OK, "librdkafka does not take that value for {}", name);
}

void set_from_file(const Configuration& configuration, const std::string& path) {
  with_context("kafka-config " + path, [&] {
    const auto settings = nlohmann::json::parse(read_file(path, 1), nullptr, false);
    require(settings.is_object(), R"(it must be a JSON object, such as {{"linger.ms":20}})");
    for (const auto& [name, value] : settings.items()) {
      require(value.is_primitive(), "{} must be text, a number, true or false", name);
      set(configuration, name, value.is_string() ? value.get<std::string>() : value.dump());
    }
  });
}

Configuration configure(const BrokerOptions& options) {
  Configuration configuration(rd_kafka_conf_new());
  const bool sasl = !options.username.empty();
  const auto longest_wait = std::chrono::milliseconds(options.max_reconnect_interval);
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::string>>{
           {"bootstrap.servers", options.address},
           {"client.id", "clnn"},
           // The library tries for ever, in order and without repeats; the outbox sets the limit.
           {"enable.idempotence", "true"},
           {"message.timeout.ms", "0"},
           // A topic that does not exist is then named before the usual drain-timeout is over.
           {"topic.metadata.propagation.max.ms", "5000"},
           {"reconnect.backoff.ms", std::to_string(BackOff::kFirst.count())},
           {"reconnect.backoff.max.ms", std::to_string(longest_wait.count())},
           {"socket.keepalive.enable", "true"},
           {"security.protocol",
            std::string(sasl ? "sasl_" : "") + (options.tls ? "ssl" : "plaintext")},
           {"sasl.mechanism", sasl ? "PLAIN" : ""},
           {"sasl.username", options.username},
           {"sasl.password", options.password},
           {"ssl.endpoint.identification.algorithm", options.tls ? "https" : ""},
           {"ssl.ca.location", options.ca_file},
           {"ssl.certificate.location", options.certificate_file},
           {"ssl.key.location", options.key_file},
           {"ssl.key.password", options.key_password}}) {
    set(configuration, name, value);
  }
  if (!options.kafka_config.empty()) set_from_file(configuration, options.kafka_config);
  return configuration;
}

// Before Kafka 2.8 it takes a right on the cluster, and some look-alikes lack it altogether.
bool refuses_idempotence(rd_kafka_resp_err_t fatal_error) {
  return fatal_error == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED ||
         fatal_error == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED ||
         fatal_error == RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT ||
         fatal_error == RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION ||
         fatal_error == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE;
}

// The library reconnects by itself, so a producer lasts until it reports a fatal error.
class Producer {
 public:
  Producer(const BrokerOptions& options, const rd_kafka_conf_t* settings, Outbox& outbox)
      : options_(options), outbox_(outbox) {
    Configuration configuration(rd_kafka_conf_dup(settings));
    install_callbacks(configuration.get());
    Cause cause{};
    client_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, configuration.get(), cause.data(), cause.size()));
    if (!client_) refuse(cause, "Check kafka-config and the tls- properties.");
    static_cast<void>(configuration.release());  // The client has taken it.

    events_.reset(rd_kafka_queue_get_main(client_.get()));
    rd_kafka_queue_cb_event_enable(
        events_.get(),
        [](rd_kafka_t* /*client*/, void* data) { static_cast<Outbox*>(data)->wake(); }, &outbox);
  }

  void run() {
    do {
      while (rd_kafka_poll(client_.get(), 0) > 0) {
      }
      Cause cause{};
      if (const auto error = rd_kafka_fatal_error(client_.get(), cause.data(), cause.size())) {
        if (!refuses_idempotence(error)) throw Error(without_full_stop(cause.data()));
        refuse(
            cause,
            R"(Allow idempotent writes, or put {"enable.idempotence":false} into kafka-config.)");
      }
      while (const auto letter = outbox_.take(kWindow)) send(*letter);
    } while (outbox_.wait(-1, 0, std::chrono::milliseconds(-1)));
  }

 private:
  static Producer& of(void* data) { return *static_cast<Producer*>(data); }

  [[noreturn]] void refuse(const Cause& cause, std::string_view remedy) {
    const std::string text = without_full_stop(cause.data());
    outbox_.refused(text, remedy);
    throw Error(text);
  }

  void install_callbacks(rd_kafka_conf_t* configuration) {
    rd_kafka_conf_set_opaque(configuration, this);
    rd_kafka_conf_set_dr_msg_cb(
        configuration, [](rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* data) {
          of(data).settle(reinterpret_cast<uintptr_t>(message->_private), message->err);
        });
    rd_kafka_conf_set_error_cb(configuration,
                               [](rd_kafka_t* /*client*/, int error, const char* text, void* data) {
                                 of(data).note(static_cast<rd_kafka_resp_err_t>(error), text);
                               });
    rd_kafka_conf_set_log_cb(
        configuration, [](const rd_kafka_t* /*client*/, int /*level*/, const char* topic,
                          const char* text) { GST_DEBUG("librdkafka: %s: %s", topic, text); });
  }

  // One key puts all of a stream's messages in one partition, where they keep their order.
  void send(const Outbox::Letter& letter) {
    const auto error = rd_kafka_producev(
        client_.get(), RD_KAFKA_V_TOPIC(options_.topic.c_str()),
        RD_KAFKA_V_KEY(options_.key.data(), options_.key.size()),
        RD_KAFKA_V_VALUE(const_cast<char*>(letter.text.data()), letter.text.size()),
        RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_OPAQUE(reinterpret_cast<void*>(letter.number)), RD_KAFKA_V_END);
    if (error) settle(letter.number, error);
  }

  void settle(uintptr_t number, rd_kafka_resp_err_t error) {
    if (!error) {
      outbox_.confirm(number);
      outbox_.connected();
    } else if (!rd_kafka_fatal_error(client_.get(), nullptr, 0)) {  // Else it is sent again.
      outbox_.reject(number,
                     fmt::format("{}, for the topic {}", rd_kafka_err2str(error), options_.topic));
    }
  }

  void note(rd_kafka_resp_err_t error, const char* text) {
    if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
      outbox_.refused(without_full_stop(text));
    } else if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
      outbox_.disconnected(last_failure_.empty() ? text : last_failure_);
    } else {
      last_failure_ = without_full_stop(text);
    }
  }

  const BrokerOptions& options_;
  Outbox& outbox_;
  std::string last_failure_;
  Owned<rd_kafka_t, rd_kafka_destroy> client_;
  Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> events_;
};

}  // namespace

BrokerSession kafka_session(const BrokerOptions& options) {
  const auto allowed = [](char letter) {
    return g_ascii_isalnum(letter) || letter == '.' || letter == '_' || letter == '-';
  };
  require(options.topic.size() <= kMaxTopicLength && std::ranges::all_of(options.topic, allowed),
          "A Kafka topic has up to {} of the characters A-Z a-z 0-9 . _ -, but topic is {}",
          kMaxTopicLength, options.topic);
  require(options.address.find('/') == std::string::npos,
          "address must be like host:9092 or one:9092,two:9092, but is {}", options.address);
  const std::shared_ptr<rd_kafka_conf_t> configuration = configure(options);
  return [=](Outbox& outbox) { Producer(options, configuration.get(), outbox).run(); };
}

}  // namespace clnn::gst
