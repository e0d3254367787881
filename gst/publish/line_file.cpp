#include "gst/publish/line_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <csignal>
#include <map>
#include <string_view>
#include <system_error>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

constexpr int kLookAtFlagEveryMs = 50;
constexpr int kClosingPatienceMs = 1000;

// Also true if writing would fail, so that it tells why.
bool is_writable(int descriptor, int within_ms) {
  pollfd writable{descriptor, POLLOUT, 0};
  return poll(&writable, 1, within_ms) > 0;
}

// A writable pipe takes PIPE_BUF bytes without blocking.
size_t most_per_write_bytes(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? SSIZE_MAX : PIPE_BUF;
}

// A pipe with no reader, or a file at the size limit, must be an error of the element's, not the
// end of the application. Returns the bytes written, or minus an errno.
ssize_t write_without_signals(int descriptor, std::string_view bytes) {
  sigset_t fatal;
  sigset_t previous;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &previous);
  const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
  const int error = written < 0 ? errno : 0;
  if (error == EPIPE || error == EFBIG) {
    const timespec no_wait{};
    sigtimedwait(&fatal, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return written < 0 ? -error : written;
}

std::optional<int> descriptor_named(std::string_view path) {
  if (path.empty() || path == "-" || path == "stdout" || path == "/dev/stdout")
    return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  constexpr std::string_view kFolder = "/dev/fd/";
  int number = 0;
  if (!path.starts_with(kFolder)) return {};
  const auto [end, error] = std::from_chars(path.begin() + kFolder.size(), path.end(), number);
  return error == std::errc() && end == path.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

LineFile::LineFile(const std::string& path, bool append, const FileLayout& layout,
                   const std::atomic<bool>& may_wait)
    : name_(path), header_(layout.header), may_wait_(may_wait) {
  // Opened anew, a file would have two positions, and a shell's `>log 2>&1` would overwrite lines.
  if (const std::optional<int> descriptor = descriptor_named(path)) {
    if (descriptor == STDOUT_FILENO) name_ = "standard output";
    use(FileDescriptor(fcntl(*descriptor, F_DUPFD_CLOEXEC, 0)));
    lseek(*descriptor, 0, SEEK_END);
    return;
  }
  file_ = ResultsFile::at(path, append, layout);
  if (file_) header_.clear();
  if (!file_) use(FileDescriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)));
}

void LineFile::use(FileDescriptor output) {
  if (!output) {
    fail("Cannot open {} for writing: {}. Check file-path.", name_,
         std::generic_category().message(errno));
  }
  most_per_write_bytes_ = most_per_write_bytes(output.get());
  unwritten_ = unwritten_of(output.get());
  output_.emplace(std::move(output));
}

// Shared, or a pipe would interleave the long lines of several streams.
std::shared_ptr<LineFile::Unwritten> LineFile::unwritten_of(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || S_ISREG(status.st_mode))
    return std::make_shared<Unwritten>();
  static std::mutex mutex;
  static std::map<std::pair<dev_t, ino_t>, std::weak_ptr<Unwritten>> of_pipes;
  const std::lock_guard lock(mutex);
  std::erase_if(of_pipes, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Unwritten>& known = of_pipes[{status.st_dev, status.st_ino}];
  auto unwritten = known.lock();
  if (!unwritten) known = unwritten = std::make_shared<Unwritten>();
  return unwritten;
}

void LineFile::begin() {
  if (!output_) use(file_->begin());
  if (header_.empty()) return;
  const std::lock_guard lock(unwritten_->mutex);
  unwritten_->bytes.append(std::exchange(header_, {})).push_back('\n');
}

void LineFile::write(const std::string& line) {
  begin();
  {
    const std::lock_guard lock(unwritten_->mutex);
    unwritten_->bytes.append(line).push_back('\n');
  }
  finish();
}

void LineFile::finish() {
  while (output_ && !write_what_fits() && may_wait_)
    is_writable(output_->get(), kLookAtFlagEveryMs);
}

void LineFile::close() {
  // Another stream into the same pipe would write the rest.
  while (unwritten_.use_count() == 1 && !write_what_fits()) {
    require(is_writable(output_->get(), kClosingPatienceMs),
            "The last results were lost or cut, as nothing read {} when the pipeline stopped",
            name_);
  }
}

bool LineFile::write_what_fits() {
  const std::lock_guard lock(unwritten_->mutex);
  std::string& bytes = unwritten_->bytes;
  while (!bytes.empty() && is_writable(output_->get(), 0)) {
    const ssize_t result = write_without_signals(
        output_->get(), std::string_view(bytes).substr(0, most_per_write_bytes_));
    if (result >= 0) {
      bytes.erase(0, result);
    } else if (result != -EAGAIN && result != -EINTR) {
      bytes.clear();
      fail("Cannot write results to {}: {}", name_,
           std::generic_category().message(static_cast<int>(-result)));
    }
  }
  return bytes.empty();
}

}  // namespace clnn::gst
