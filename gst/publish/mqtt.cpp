#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <poll.h>

#include <unordered_map>

#include "engine/base/error.h"
#include "gst/publish/broker.h"
#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

constexpr int kPlainPort = 1883;
constexpr int kTlsPort = 8883;
constexpr int kAtLeastOnce = 1;
constexpr int kKeepAliveSeconds = 15;
constexpr size_t kWindow = 20;  // What libmosquitto, and most brokers, have in flight.

struct Target {
  BrokerOptions options;
  std::string host;
  int port = 0;
};

const char* text_or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

Target parse_address(const BrokerOptions& options) {
  const std::string& address = options.address;
  const bool has_scheme = address.find("://") != std::string::npos;
  const Owned<GUri, g_uri_unref> uri(
      g_uri_parse(((has_scheme ? "" : "mqtt://") + address).c_str(), G_URI_FLAGS_NONE, nullptr));
  const std::string scheme = uri ? g_uri_get_scheme(uri.get()) : "";
  const bool secure = scheme == "mqtts" || scheme == "ssl";
  require((secure || scheme == "mqtt" || scheme == "tcp") && *g_uri_get_host(uri.get()) != 0,
          "address must be like host, host:1883 or mqtts://host:8883, but is {}", address);
  Target target{options, g_uri_get_host(uri.get()), g_uri_get_port(uri.get())};
  target.options.tls = options.tls || secure;
  if (target.port <= 0) target.port = target.options.tls ? kTlsPort : kPlainPort;
  return target;
}

// One connection. The library's own thread and queue are not used: the outbox decides what is
// kept and when to try again.
class Connection {
 public:
  Connection(const Target& target, int version, Outbox& outbox)
      : options_(target.options),
        version_(version),
        outbox_(outbox),
        client_(mosquitto_new(options_.client_id.c_str(), /*clean_session=*/true, this)) {
    require(client_ != nullptr, "cannot make a client: {}", g_strerror(errno));
    install_callbacks();
    check(mosquitto_int_option(client(), MOSQ_OPT_PROTOCOL_VERSION, version));
    check(mosquitto_int_option(client(), MOSQ_OPT_TCP_NODELAY, 1));
    check(mosquitto_username_pw_set(client(), text_or_null(options_.username),
                                    text_or_null(options_.password)));
    if (options_.tls) use_tls();
    // Only the blocking call tries each of a name's addresses, such as ::1 and then 127.0.0.1.
    check(mosquitto_connect(client(), target.host.c_str(), target.port, kKeepAliveSeconds));
  }

  void run() {
    do {
      check(mosquitto_loop_read(client(), 1));
      check(mosquitto_loop_misc(client()));
      if (answer_ == MQTT_RC_SUCCESS) send_letters();
      check(mosquitto_loop_write(client(), 1));
    } while (outbox_.wait(mosquitto_socket(client()),
                          mosquitto_want_write(client()) ? POLLIN | POLLOUT : POLLIN,
                          std::chrono::seconds(kKeepAliveSeconds) / 3));
    mosquitto_disconnect(client());
  }

  // The code in the broker's CONNACK, if one came.
  std::optional<int> answer() const { return answer_; }

 private:
  static Connection& of(void* data) { return *static_cast<Connection*>(data); }
  mosquitto* client() const { return client_.get(); }

  void install_callbacks() {
    mosquitto_connect_callback_set(
        client(), [](mosquitto* /*client*/, void* data, int code) { of(data).answered(code); });
    mosquitto_publish_v5_callback_set(
        client(), [](mosquitto* /*client*/, void* data, int id, int reason,
                     const mosquitto_property* /*properties*/) { of(data).settle(id, reason); });
    mosquitto_disconnect_callback_set(client(), [](mosquitto* /*client*/, void* data, int reason) {
      // Lower numbers are the library's own errors.
      if (reason >= MQTT_RC_UNSPECIFIED) of(data).cause_ = mosquitto_reason_string(reason);
    });
    // Only the log says what was wrong with a certificate.
    mosquitto_log_callback_set(client(),
                               [](mosquitto* /*client*/, void* data, int level, const char* text) {
                                 if (level == MOSQ_LOG_ERR && of(data).cause_.empty())
                                   of(data).cause_ = text;
                               });
  }

  void use_tls() {
    const auto give_key_password = [](char* buffer, int size, int /*writing*/, void* client) {
      const auto& self = of(mosquitto_userdata(static_cast<mosquitto*>(client)));
      return static_cast<int>(self.options_.key_password.copy(buffer, size));
    };
    const bool system_roots = options_.ca_file.empty();
    check(mosquitto_int_option(client(), MOSQ_OPT_TLS_USE_OS_CERTS, system_roots));
    // The call insists on a file or a folder of roots, even beside the system's.
    check(mosquitto_tls_set(client(), text_or_null(options_.ca_file),
                            system_roots ? "/etc/ssl/certs" : nullptr,
                            text_or_null(options_.certificate_file),
                            text_or_null(options_.key_file), give_key_password));
  }

  void answered(int code) {
    answer_ = code;
    if (code == MQTT_RC_SUCCESS) return outbox_.connected();
    cause_ = without_full_stop(version_ == MQTT_PROTOCOL_V5 ? mosquitto_reason_string(code)
                                                            : mosquitto_connack_string(code));
    switch (code) {
      case CONNACK_REFUSED_BAD_USERNAME_PASSWORD:
      case CONNACK_REFUSED_NOT_AUTHORIZED:
      case MQTT_RC_BAD_USERNAME_OR_PASSWORD:
      case MQTT_RC_NOT_AUTHORIZED:
      case MQTT_RC_BANNED: return outbox_.refused(cause_);
      case CONNACK_REFUSED_IDENTIFIER_REJECTED:
      case MQTT_RC_CLIENTID_NOT_VALID: return outbox_.refused(cause_, "Check mqtt-client-id.");
      default: return;
    }
  }

  void send_letters() {
    while (const auto letter = outbox_.take(kWindow)) {
      int id = 0;
      const int status = mosquitto_publish(client(), &id, options_.topic.c_str(),
                                           static_cast<int>(letter->text.size()),
                                           letter->text.data(), kAtLeastOnce, /*retain=*/false);
      if (status == MOSQ_ERR_OVERSIZE_PACKET || status == MOSQ_ERR_PAYLOAD_SIZE) {
        outbox_.reject(letter->number, "it is too large for the broker's maximum packet size");
      } else if (status == MOSQ_ERR_QOS_NOT_SUPPORTED) {
        outbox_.reject(letter->number, "the broker does not allow QoS 1, which confirms messages");
      } else {
        check(status);
        letters_.emplace(id, letter->number);
      }
    }
  }

  void settle(int id, int reason) {
    const auto letter = letters_.extract(id);
    if (!letter) return;
    if (reason < MQTT_RC_UNSPECIFIED) return outbox_.confirm(letter.mapped());
    outbox_.reject(letter.mapped(), fmt::format("{}, for the topic {}",
                                                mosquitto_reason_string(reason), options_.topic));
  }

  void check(int status) const {
    if (status == MOSQ_ERR_SUCCESS) return;
    if (status == MOSQ_ERR_KEEPALIVE) throw Error("it does not answer");
    throw Error(without_full_stop(cause_.empty() ? mosquitto_strerror(status) : cause_));
  }

  const BrokerOptions& options_;
  const int version_;
  Outbox& outbox_;
  std::unordered_map<int, uintptr_t> letters_;  // By MQTT's message id.
  std::string cause_;
  std::optional<int> answer_;
  Owned<mosquitto, mosquitto_destroy> client_;
};

// Every connection tries MQTT 5 first, as 3.1.1 confirms even a message that it discards.
class Session {
 public:
  explicit Session(Target target) : target_(std::move(target)) {}

  void operator()(Outbox& outbox) {
    if (!run_version_5(outbox)) Connection(target_, MQTT_PROTOCOL_V311, outbox).run();
  }

 private:
  // False if the broker does not know it. An old one says so, or just hangs up.
  bool run_version_5(Outbox& outbox) {
    Connection connection(target_, MQTT_PROTOCOL_V5, outbox);
    try {
      connection.run();
      return true;
    } catch (const Error&) {
      const auto answer = connection.answer();
      if (answer == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION ||
          answer == CONNACK_REFUSED_PROTOCOL_VERSION || (!answer && !knows_version_5_)) {
        return false;
      }
      knows_version_5_ = true;
      throw;
    }
  }

  Target target_;
  bool knows_version_5_ = false;
};

}  // namespace

BrokerSession mqtt_session(const BrokerOptions& options) {
  [[maybe_unused]] static const int initialised = mosquitto_lib_init();
  const auto is_text = [](const std::string& text) {
    return mosquitto_validate_utf8(text.c_str(), static_cast<int>(text.size())) == MOSQ_ERR_SUCCESS;
  };
  require(is_text(options.topic) &&
              mosquitto_pub_topic_check(options.topic.c_str()) == MOSQ_ERR_SUCCESS,
          "An MQTT topic must be UTF-8 text without + or #, but topic is {}", options.topic);
  require(is_text(options.client_id) && is_text(options.username),
          "mqtt-client-id and username must be UTF-8 text");

  Target target = parse_address(options);
  if (options.client_id.empty()) {
    // Every broker takes up to 23 letters and digits.
    target.options.client_id = fmt::format("clnn{:08x}{:08x}", g_random_int(), g_random_int());
  }
  return Session(std::move(target));
}

}  // namespace clnn::gst
