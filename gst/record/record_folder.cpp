#include "gst/record/record_folder.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <glib.h>

#include <atomic>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;

// Another process, or the user, may have changed the folder since.
constexpr std::chrono::seconds kScanInterval{60};

bool is_own(const std::string& name) {
  static GRegex* const pattern =
      g_regex_new(R"(^clnn-\d{8}-\d{6}-\d{6}-[0-9a-f]{4}-[a-z_]+\.(mp4|mkv|jpg|json)\z)",
                  G_REGEX_RAW, GRegexMatchFlags{}, nullptr);
  return g_regex_match(pattern, name.c_str(), GRegexMatchFlags{}, nullptr);
}

std::string hidden(const std::string& name) { return "." + name; }

std::string name_start(int64_t microseconds) {
  return fmt::format("clnn-{:%Y%m%d-%H%M%S}-{:06}",
                     fmt::gmtime(std::time_t{microseconds / G_USEC_PER_SEC}),
                     microseconds % G_USEC_PER_SEC);
}

}  // namespace

std::shared_ptr<RecordFolder> RecordFolder::open(const fs::path& path, uint64_t limit_bytes) {
  std::error_code error;
  fs::create_directories(path, error);
  require(!error, "Cannot make the folder {}: {}", path.string(), error.message());
  if (access(path.c_str(), R_OK | W_OK | X_OK) != 0) {
    fail("Cannot write to the folder {}: {}", path.string(), g_strerror(errno));
  }
  static std::mutex mutex;
  static std::map<fs::path, std::weak_ptr<RecordFolder>> in_use;
  const std::lock_guard lock(mutex);
  std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
  const fs::path real = fs::canonical(path);
  auto folder = in_use[real].lock();
  if (!folder) in_use[real] = folder = std::make_shared<RecordFolder>(real);
  const std::lock_guard folder_lock(folder->mutex_);
  folder->limit_bytes_ = std::min(folder->limit_bytes_, limit_bytes);
  folder->scan();
  return folder;
}

std::string RecordFolder::new_name(std::string_view kind) {
  return fmt::format("{}-{:04x}-{}", name_start(g_get_real_time()), g_random_int() & 0xFFFFU, kind);
}

void RecordFolder::delete_before(const fs::path& path, int64_t microseconds_since_1970) {
  const std::string first_kept = name_start(std::max<int64_t>(microseconds_since_1970, 0));
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, gone)) {
    std::string name = entry.path().filename();
    if (name.starts_with('.')) name.erase(0, 1);
    if (name < first_kept && is_own(name)) fs::remove(entry.path(), gone);
  }
}

void RecordFolder::scan() {
  std::erase_if(files_, [](const auto& each) { return !each.second.is_open; });
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    std::string name = entry.path().filename();
    if (name.starts_with('.')) name.erase(0, 1);  // A kill has left it unfinished.
    std::error_code gone;
    if (!is_own(name) || entry.is_symlink(gone)) continue;
    if (const uint64_t bytes = entry.file_size(gone); !gone) files_.try_emplace(name, Entry{bytes});
  }
  total_bytes_ = 0;
  for (const auto& [name, entry] : files_) total_bytes_ += entry.bytes;
  scanned_at_ = std::chrono::steady_clock::now();
}

void RecordFolder::make_room(const std::string& name, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (std::chrono::steady_clock::now() - scanned_at_ > kScanInterval) scan();
  Entry& growing = files_[name];
  growing = {growing.bytes + bytes, true};
  total_bytes_ += bytes;
  std::string deleted_stem;
  for (auto oldest = files_.begin(); oldest != files_.end();) {
    // An event's snapshot and its record go together.
    const std::string stem = fs::path(oldest->first).stem();
    if (total_bytes_ <= limit_bytes_ && stem != deleted_stem) break;
    if (oldest->second.is_open) {
      ++oldest;
      continue;
    }
    for (const std::string& each : {oldest->first, hidden(oldest->first)}) {
      if (unlink((path_ / each).c_str()) != 0 && errno != ENOENT) {
        fail("Cannot delete {} to keep size-limit: {}", (path_ / each).string(), g_strerror(errno));
      }
    }
    deleted_stem = stem;
    total_bytes_ -= oldest->second.bytes;
    oldest = files_.erase(oldest);
  }
  require(total_bytes_ <= limit_bytes_,
          "size-limit is {} bytes, which is less than what is being written to {}. Raise it.",
          limit_bytes_, path_.string());
}

void RecordFolder::close(const std::string& name, bool is_kept) {
  const std::lock_guard lock(mutex_);
  files_[name].is_open = false;
  if (is_kept) return;
  total_bytes_ -= files_[name].bytes;
  files_.erase(name);
}

RecordFolder::File::File(std::shared_ptr<RecordFolder> folder, std::string name)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      descriptor_(::open((folder_->path_ / hidden(name_)).c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (!descriptor_) fail("Cannot write to {}: {}", folder_->path_.string(), g_strerror(errno));
}

RecordFolder::File::~File() {
  if (!is_published_) unlink(path().c_str());
  folder_->close(name_, is_published_);
}

fs::path RecordFolder::File::path() const {
  return folder_->path_ / (is_published_ ? name_ : hidden(name_));
}

void RecordFolder::File::append(std::string_view bytes) {
  folder_->make_room(name_, bytes.size());
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      fail("Cannot write {}: {}", path().string(), g_strerror(errno));
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void RecordFolder::File::publish() {
  if (is_published_) return;
  if (rename(path().c_str(), (folder_->path_ / name_).c_str()) != 0) {
    fail("Cannot rename {}: {}", path().string(), g_strerror(errno));
  }
  is_published_ = true;
}

}  // namespace clnn::gst
