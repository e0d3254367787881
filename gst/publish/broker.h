#pragma once

#include <future>
#include <memory>
#include <thread>

#include "gst/publish/outbox.h"

namespace clnn::gst {

// Empty text means not set.
struct BrokerOptions {
  std::string address;
  std::string topic;
  std::string client_id;
  std::string key;  // Of Kafka's messages.
  std::string kafka_config;
  std::string username;
  std::string password;
  bool tls = false;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::string key_password;
  std::chrono::seconds max_reconnect_interval{};
};

// Connects, and sends letters until the outbox says stop. Throws Error when the connection ends.
using BrokerSession = std::function<void(Outbox&)>;

// These check the options, and throw Error. They do not touch the network.
BrokerSession mqtt_session(const BrokerOptions& options);
BrokerSession kafka_session(const BrokerOptions& options);

// A thread that runs one session after another, until it is destroyed and closes the outbox.
class BrokerLink {
 public:
  BrokerLink(BrokerSession session, std::shared_ptr<Outbox> outbox,
             std::chrono::seconds max_reconnect_interval);
  BrokerLink(const BrokerLink&) = delete;
  BrokerLink& operator=(const BrokerLink&) = delete;
  ~BrokerLink();

 private:
  std::shared_ptr<Outbox> outbox_;
  std::future<void> ended_;
  std::thread thread_;
};

// A library's message as the middle of one of ours.
std::string without_full_stop(std::string_view text);

}  // namespace clnn::gst
