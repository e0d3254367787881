#pragma once

#include <gst/gst.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "engine/base/file_descriptor.h"
#include "gst/support/ref.h"
#include "tests/gst/rig/files.h"

// Real servers on free ports of the loopback interface. They end with the test.

namespace clnn::gst::test {

// On the PATH, or in /usr/sbin. Empty if it is in neither.
std::string find_program(const std::string& name);

#define PROGRAM_OR_SKIP(name)                      \
  if (clnn::gst::test::find_program(name).empty()) \
  GTEST_SKIP() << "needs " name "; scripts/with-servers provides it"

// A child whose output goes to a file.
class Process {
 public:
  Process(std::vector<std::string> command, const std::string& log_path);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void send(int signal) const;
  // The exit status, or -1 after a signal.
  int wait();

 private:
  GPid id_ = 0;
};

int free_port();

// Self-signed, for the host `localhost`, in STEM.pem and STEM.key.
void make_certificate(const std::string& stem, const std::string& key_option = "-nodes");

// Serves one connection after another, on a thread of its own.
class ScriptedServer {
 public:
  struct Client {
    // Fewer bytes, or false, once it has gone.
    std::string read(size_t count) const;
    bool write(std::string_view bytes) const;

    FileDescriptor socket;
  };

  explicit ScriptedServer(std::function<void(const Client&)> serve);
  ~ScriptedServer();

  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

 private:
  const int port_ = free_port();
  const FileDescriptor listener_;
  std::jthread thread_;
};

class Server {
 public:
  std::string address() const { return "127.0.0.1:" + std::to_string(port); }
  // Returns once it listens.
  void start();
  void stop(int signal = SIGKILL);
  // It keeps its connections, and answers no more.
  void freeze() const { process_->send(SIGSTOP); }

  const int port = free_port();
  const ScratchFolder folder;

 protected:
  std::vector<std::string> command_;

 private:
  std::optional<Process> process_;
};

class Mosquitto : public Server {
 public:
  // `settings` are further lines of its configuration.
  void configure(const std::string& settings = "allow_anonymous true");
};

// MediaMTX with a test pattern at /camera, for the user `viewer` with the password `s3cret`.
class Camera : public Server {
 public:
  // With TLS, its certificate is camera.pem in `folder`.
  explicit Camera(bool tls = false);
  ~Camera();

  std::string uri(const std::string& password = "s3cret") const {
    return "rtsp://viewer:" + password + "@" + address() + "/camera";
  }

 private:
  Ref<GstElement> feed_;
};

}  // namespace clnn::gst::test
