#include <mosquitto.h>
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
// CONNACK codes of MQTT 3.1.1.
constexpr int kBadCredentials = 4;
constexpr int kNotAuthorised = 5;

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
  Connection(const Target& target, Outbox& outbox)
      : options_(target.options),
        outbox_(outbox),
        client_(mosquitto_new(options_.client_id.c_str(), /*clean_session=*/true, this)) {
    require(client_ != nullptr, "cannot make a client: {}", g_strerror(errno));
    install_callbacks();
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
      if (accepted_) send_letters();
      check(mosquitto_loop_write(client(), 1));
    } while (outbox_.wait(mosquitto_socket(client()),
                          mosquitto_want_write(client()) ? POLLIN | POLLOUT : POLLIN,
                          std::chrono::seconds(kKeepAliveSeconds) / 3));
    mosquitto_disconnect(client());
  }

 private:
  static Connection& of(void* data) { return *static_cast<Connection*>(data); }
  mosquitto* client() const { return client_.get(); }

  void install_callbacks() {
    mosquitto_connect_callback_set(
        client(), [](mosquitto* /*client*/, void* data, int code) { of(data).answered(code); });
    mosquitto_publish_callback_set(client(), [](mosquitto* /*client*/, void* data, int id) {
      if (const auto letter = of(data).letters_.extract(id)) {
        of(data).outbox_.confirm(letter.mapped());
      }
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
    accepted_ = code == 0;
    if (accepted_) return outbox_.connected();
    cause_ = without_full_stop(mosquitto_connack_string(code));
    if (code == kBadCredentials || code == kNotAuthorised) outbox_.refused(cause_);
  }

  void send_letters() {
    while (const auto letter = outbox_.take(kWindow)) {
      int id = 0;
      const int status = mosquitto_publish(client(), &id, options_.topic.c_str(),
                                           static_cast<int>(letter->text.size()),
                                           letter->text.data(), kAtLeastOnce, /*retain=*/false);
      check(status);
      letters_.emplace(id, letter->number);
    }
  }

  void check(int status) const {
    if (status == MOSQ_ERR_SUCCESS) return;
    if (status == MOSQ_ERR_KEEPALIVE) throw Error("it does not answer");
    throw Error(without_full_stop(cause_.empty() ? mosquitto_strerror(status) : cause_));
  }

  const BrokerOptions& options_;
  Outbox& outbox_;
  std::unordered_map<int, uintptr_t> letters_;  // By MQTT's message id.
  std::string cause_;
  bool accepted_ = false;
  Owned<mosquitto, mosquitto_destroy> client_;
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
  return [target](Outbox& outbox) { Connection(target, outbox).run(); };
}

}  // namespace clnn::gst
