#include "gst/publish/results_file.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;

constexpr off_t kBlockBytes = 4096;
constexpr int kMostLinks = 40;

// Locks on bytes that no file reaches, as SMB keeps writers out of a locked range. They belong to
// the open file, so they work between the streams of one process too, and end with a killed one.
enum class Lock : off_t { deciding = off_t{1} << 62, writing };

flock range_of(Lock lock, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(lock), .l_len = 1};
}

// Without locks in the file system, a running stream's lines may be moved aside, but are not lost.
void set_lock(const FileDescriptor& file, Lock lock, short type) {
  flock range = range_of(lock, type);
  while (fcntl(file.get(), F_OFD_SETLKW, &range) != 0 && errno == EINTR) {
  }
}

bool has_writers(const FileDescriptor& file) {
  flock range = range_of(Lock::writing, F_WRLCK);
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

void check(bool succeeded, const char* action, const fs::path& path) {
  if (!succeeded) fail("Cannot {} {}: {}", action, path.string(), g_strerror(errno));
}

struct stat status_of(const FileDescriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status;
}

mode_t permissions_of(const FileDescriptor& file) { return status_of(file).st_mode & ACCESSPERMS; }

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

std::string read_part(const FileDescriptor& file, off_t start, off_t count, const fs::path& path) {
  std::string bytes(count, 0);
  const ssize_t got = pread(file.get(), bytes.data(), bytes.size(), start);
  check(got >= 0, "read", path);
  bytes.resize(got);
  return bytes;
}

void append_to(const FileDescriptor& file, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    check(written > 0, "write to", path);
    bytes.remove_prefix(written);
  }
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// Where the links end, even if no file is there yet. Nothing if one of them names a descriptor.
std::optional<fs::path> follow_links(fs::path path) {
  for (int links = 0; links < kMostLinks; ++links) {
    struct statfs system{};
    if (statfs(folder_of(path).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
      return {};
    std::error_code no_link;
    const fs::path target = fs::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

// Above all numbers in use, so that their order is that of the runs.
uint64_t next_number(const fs::path& path) {
  const std::string prefix = path.filename().string() + ".";
  uint64_t highest = 0;
  std::error_code unlisted;
  for (const auto& entry : fs::directory_iterator(folder_of(path), unlisted)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    uint32_t number = 0;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, number).ptr == end) {
      highest = std::max<uint64_t>(highest, number);
    }
  }
  return highest + 1;
}

// Makes an empty file, which a rename may then replace.
fs::path reserve_numbered_name(const fs::path& path) {
  for (uint64_t number = next_number(path);; ++number) {
    const std::string name = fmt::format("{}.{}", path.string(), number);
    if (FileDescriptor(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)))
      return name;
    check(errno == EEXIST, "move the earlier results to", name);
  }
}

}  // namespace

bool begins_with_header(std::string_view start, std::string_view header) {
  return header.starts_with(start.substr(0, header.size()));
}

std::optional<ResultsFile> ResultsFile::at(const fs::path& path, bool append,
                                           const FileLayout& layout) {
  const auto target = follow_links(path);
  struct stat status{};
  if (!target || (stat(target->c_str(), &status) == 0 && !S_ISREG(status.st_mode))) return {};
  return ResultsFile(*target, append, layout);
}

ResultsFile::ResultsFile(fs::path path, bool append, FileLayout layout)
    : path_(std::move(path)), layout_(std::move(layout)), continues_(append) {
  const FileDescriptor file = open_exclusively();
  at_start_ = status_of(file);
  continues_ = continues_ || has_writers(file);
  if (!continues_ && at_start_.st_size > 0 && access(folder_of(path_).c_str(), W_OK) != 0) {
    fail(
        "The earlier results in {} cannot be moved aside in its folder: {}. Set append=true, or "
        "another file-path.",
        path_.string(), g_strerror(errno));
  }
  path_ = fs::absolute(path_);  // The application may change its folder before the first line.
}

FileDescriptor ResultsFile::begin() const {
  while (true) {
    FileDescriptor file = open_exclusively();
    const struct stat now = status_of(file);
    require(!layout_.is_document || !has_writers(file),
            "Another stream is writing {}, and this format cannot share a file. Set another "
            "file-path.",
            path_.string());
    if (now.st_size > 0 && !has_writers(file)) {
      if (layout_.is_document ||
          (!continues_ && is_same_file(now, at_start_) && now.st_size == at_start_.st_size)) {
        move_aside(file);
        continue;
      }
      finish_last_line(file);
    }
    if (!layout_.header.empty() && status_of(file).st_size == 0) {
      append_to(file, layout_.header + "\n", path_);
    }
    set_lock(file, Lock::writing, F_RDLCK);
    set_lock(file, Lock::deciding, F_UNLCK);
    return file;
  }
}

FileDescriptor ResultsFile::open_exclusively() const {
  while (true) {
    FileDescriptor file(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!file) {
      fail("Cannot open {} for writing: {}. Check file-path.", path_.string(), g_strerror(errno));
    }
    set_lock(file, Lock::deciding, F_WRLCK);
    struct stat named{};
    if (stat(path_.c_str(), &named) != 0 || !is_same_file(named, status_of(file))) continue;
    require(layout_.begins_like(read_part(file, 0, kBlockBytes, path_), layout_.header),
            "{} holds something other than results in this format, and is left as it is. Set "
            "another file-path.",
            path_.string());
    return file;
  }
}

void ResultsFile::move_aside(const FileDescriptor& file) const {
  const fs::path aside = reserve_numbered_name(path_);
  if (rename(path_.c_str(), aside.c_str()) == 0) {
    const FileDescriptor next(
        open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, permissions_of(file)));
    const struct stat old = status_of(file);
    // Only root may give a file away, and some file systems have neither owners nor modes.
    std::ignore = fchown(next.get(), geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
    fchmod(next.get(), permissions_of(file));
    return;
  }
  // A file that is mounted into a container cannot be renamed.
  std::error_code error;
  if (!fs::copy_file(path_, aside, fs::copy_options::overwrite_existing, error)) {
    unlink(aside.c_str());
    fail("Cannot move the earlier results to {}: {}", aside.string(), error.message());
  }
  check(fsync(FileDescriptor(open(aside.c_str(), O_RDONLY | O_CLOEXEC)).get()) == 0, "save", aside);
  check(ftruncate(file.get(), 0) == 0, "empty", path_);
}

// A kill or a full disk may have cut it. Readers must not meet the fragment between whole lines.
void ResultsFile::finish_last_line(const FileDescriptor& file) const {
  const off_t size = status_of(file).st_size;
  off_t start = size;
  for (size_t line_break = std::string::npos; start > 0 && line_break == std::string::npos;) {
    const off_t count = std::min(start, kBlockBytes);
    start -= count;
    line_break = read_part(file, start, count, path_).rfind('\n');
    if (line_break != std::string::npos) start += static_cast<off_t>(line_break) + 1;
  }
  if (start == size) return;
  const std::string last = read_part(file, start, size - start, path_);
  if (last.ends_with('}') && nlohmann::json::accept(last)) return append_to(file, "\n", path_);

  const std::string name = path_.string() + ".cut";
  const FileDescriptor fragments(
      open(name.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, permissions_of(file)));
  check(!!fragments, "move a cut last line to", name);
  append_to(fragments, last + "\n", name);
  check(ftruncate(file.get(), start) == 0, "take a cut last line from", path_);
}

}  // namespace clnn::gst
