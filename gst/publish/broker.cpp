#include "gst/publish/broker.h"

#include <csignal>

#include "engine/base/error.h"
#include "gst/support/back_off.h"
#include "gst/support/element.h"

namespace clnn::gst {
namespace {

constexpr std::chrono::seconds kStoppingPatience{1};

void keep_sending(const BrokerSession& session, Outbox& outbox, BackOff back_off) {
  // OpenSSL writes to sockets that the broker may have closed.
  sigset_t sigpipe;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &sigpipe, nullptr);

  do {
    const uint64_t sent = outbox.counts().sent;
    try {
      session(outbox);
    } catch (const std::exception& error) {
      GST_INFO("A broker's connection failed: %s", error.what());
      outbox.disconnected(error.what());
    }
    outbox.put_back();
    if (outbox.counts().sent != sent) back_off.reset();
  } while (outbox.pause(back_off.next()));
}

}  // namespace

BrokerLink::BrokerLink(BrokerSession session, std::shared_ptr<Outbox> outbox,
                       std::chrono::seconds max_reconnect_interval)
    : outbox_(outbox) {
  std::packaged_task<void()> task([=, session = std::move(session)] {
    keep_sending(session, *outbox, BackOff(max_reconnect_interval));
  });
  ended_ = task.get_future();
  thread_ = std::thread(std::move(task));
}

BrokerLink::~BrokerLink() {
  outbox_->close();
  // A name lookup or a TCP connect cannot be interrupted. The thread owns all that it uses.
  if (ended_.wait_for(kStoppingPatience) == std::future_status::ready) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

std::string without_full_stop(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of(". \n") + 1));
}

#if !CLNN_HAS_MQTT
BrokerSession mqtt_session(const BrokerOptions& /*options*/) {
  fail("This build has no MQTT. Install libmosquitto, and build with -Dmqtt=enabled.");
}
#endif

#if !CLNN_HAS_KAFKA
BrokerSession kafka_session(const BrokerOptions& /*options*/) {
  fail("This build has no Kafka. Install librdkafka, and build with -Dkafka=enabled.");
}
#endif

}  // namespace clnn::gst
