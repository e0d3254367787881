#include "tools/clnn/media/interrupts.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

namespace clnn::tool {
namespace {

// Docker kills a process 10 s after its SIGTERM.
constexpr unsigned kPatienceSeconds = 5;

std::atomic<bool> interrupted = false;

void on_interrupt(int /*signal*/) {
  if (!interrupted.exchange(true)) alarm(kPatienceSeconds);
}

void exit_at_once(int /*signal*/) {
  constexpr std::string_view kText = "clnn: interrupted, while it was waiting\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kText.data(), kText.size());
  _exit(1);
}

void handle(int signal, void (*handler)(int), unsigned flags = 0) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags | SA_RESTART);
  sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_interrupts() {
  handle(SIGALRM, exit_at_once);
  handle(SIGTERM, on_interrupt);
  handle(SIGINT, on_interrupt, SA_RESETHAND);  // A second Ctrl-C kills.
  std::signal(SIGXFSZ, SIG_IGN);               // The write then fails, and says why.
}

bool is_interrupted() { return interrupted; }

void note_progress() {
  if (interrupted) alarm(kPatienceSeconds);
}

}  // namespace clnn::tool
