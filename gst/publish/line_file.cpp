#include "gst/publish/line_file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <mutex>
#include <string_view>
#include <system_error>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

// Returns 0 or an errno.
int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {  // The parent process made standard output non-blocking.
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

// A pipe with no reader, or a file at the size limit, must be an error of the element's, not the
// end of the application.
int write_without_signals(int descriptor, std::string_view bytes) {
  sigset_t fatal;
  sigset_t previous;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &previous);
  const int error = write_all(descriptor, bytes);
  if (error == EPIPE || error == EFBIG) {
    const timespec no_wait{};
    sigtimedwait(&fatal, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return error;
}

}  // namespace

LineFile::LineFile(const std::string& path)
    : standard_output_(path.empty() || path == "-" || path == "stdout"),
      name_(standard_output_ ? "standard output" : path),
      descriptor_(
          standard_output_
              ? STDOUT_FILENO
              : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) {
    fail("Cannot open {} for writing: {}. Check file-path.", name_,
         std::generic_category().message(errno));
  }
}

LineFile::~LineFile() {
  if (!standard_output_) close(descriptor_);
}

void LineFile::write(std::string line) {
  line += '\n';
  // A pipe would interleave the long lines of several streams.
  static std::mutex standard_output_mutex;
  std::unique_lock lock(standard_output_mutex, std::defer_lock);
  if (standard_output_) lock.lock();
  if (const int error = write_without_signals(descriptor_, line)) {
    fail("Cannot write results to {}: {}", name_, std::generic_category().message(error));
  }
}

}  // namespace clnn::gst
