#include "tests/gst/rig/servers.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/gst/rig/harness.h"

namespace clnn::gst::test {
namespace {

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(port),
          .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
}

FileDescriptor tcp_socket() {
  return FileDescriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
}

bool is_listening(int port) {
  const sockaddr_in address = loopback(port);
  return connect(tcp_socket().get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
         0;
}

}  // namespace

std::string find_program(const std::string& name) {
  for (const std::string& candidate : {name, "/usr/sbin/" + name}) {
    if (const OwnedString path{g_find_program_in_path(candidate.c_str())}) return path.get();
  }
  return {};
}

Process::Process(std::vector<std::string> command, const std::string& log_path) {
  command[0] = find_program(command[0]);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  const FileDescriptor log(open(log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const auto end_with_parent = [](gpointer /*data*/) { prctl(PR_SET_PDEATHSIG, SIGKILL); };
  require(g_spawn_async_with_fds(nullptr, words.data(), nullptr, G_SPAWN_DO_NOT_REAP_CHILD,
                                 end_with_parent, nullptr, &id_, -1, log.get(), log.get(), nullptr),
          "Cannot start the program for {}", log_path);
}

Process::~Process() {
  if (id_ == 0) return;
  send(SIGKILL);
  wait();
}

void Process::send(int signal) const {
  if (id_ != 0) kill(id_, signal);
}

int Process::wait() {
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int free_port() {
  const FileDescriptor probe = tcp_socket();
  sockaddr_in address = loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  require(bind(probe.get(), generic, size) == 0 && getsockname(probe.get(), generic, &size) == 0,
          "There is no free port");
  return ntohs(address.sin_port);
}

void make_certificate(const std::string& stem, const std::string& key_option) {
  Process openssl(
      {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj",
       "/CN=" + std::filesystem::path(stem).filename().string(), "-addext",
       "subjectAltName=DNS:localhost", key_option, "-keyout", stem + ".key", "-out", stem + ".pem"},
      stem + ".log");
  if (openssl.wait() != 0) fail("openssl failed: {}", read_text(stem + ".log"));
}

std::string ScriptedServer::Client::read(size_t count) const {
  std::string bytes(count, 0);
  if (count > 0)
    bytes.resize(std::max<ssize_t>(recv(socket.get(), bytes.data(), count, MSG_WAITALL), 0));
  return bytes;
}

bool ScriptedServer::Client::write(std::string_view bytes) const {
  return send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

ScriptedServer::ScriptedServer(std::function<void(const Client&)> serve) : listener_(tcp_socket()) {
  const sockaddr_in address = loopback(port_);
  require(bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
              listen(listener_.get(), SOMAXCONN) == 0,
          "Cannot listen on port {}", port_);
  thread_ = std::jthread([this, serve = std::move(serve)] {
    while (FileDescriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      serve({std::move(socket)});
    }
  });
}

ScriptedServer::~ScriptedServer() { shutdown(listener_.get(), SHUT_RDWR); }

void Server::start() {
  process_.emplace(command_, folder / "log");
  if (!eventually([&] { return is_listening(port); })) {
    fail("{} did not start: {}", command_[0], read_text(folder / "log"));
  }
}

void Server::stop(int signal) {
  process_->send(signal);
  process_->wait();
}

void Mosquitto::configure(const std::string& settings) {
  command_ = {"mosquitto", "-c",
              folder.write("mosquitto.conf",
                           fmt::format("user {}\nlistener {} 127.0.0.1\nmax_queued_messages 0\n"
                                       "persistence true\npersistence_location {}\n{}\n",
                                       g_get_user_name(), port, folder / "", settings))};
}

Camera::Camera(bool tls) {
  if (tls) make_certificate(folder / "camera");
  const int feed_port = free_port();
  command_ = {"mediamtx",
              folder.write("mediamtx.yml", fmt::format(R"(
rtspAddress: {0}
rtspsAddress: {0}
rtspEncryption: "{2}"
rtspServerKey: {3}.key
rtspServerCert: {3}.pem
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: viewer, pass: s3cret, permissions: [{{action: read}}]}}
paths:
  camera: {{source: "udp+mpegts://127.0.0.1:{1}"}}
)",
                                                       address(), feed_port, tls ? "strict" : "no",
                                                       folder / "camera"))};
  feed_ = adopt(gst_parse_launch(
      fmt::format("videotestsrc is-live=true pattern=ball"
                  " ! video/x-raw,format=I420,width=160,height=120,framerate=20/1"
                  " ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=5 threads=1"
                  " ! mpegtsmux alignment=7 ! udpsink host=127.0.0.1 port={} sync=false",
                  feed_port)
          .c_str(),
      nullptr));
  gst_element_set_state(feed_.get(), GST_STATE_PLAYING);
}

Camera::~Camera() { gst_element_set_state(feed_.get(), GST_STATE_NULL); }

}  // namespace clnn::gst::test
