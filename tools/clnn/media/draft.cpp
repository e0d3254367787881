#include "tools/clnn/media/draft.h"

#include <fcntl.h>

#include <cerrno>

#include "engine/base/error.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;

// No file reaches it, as SMB keeps writers out of a locked range. clpublish locks others.
constexpr off_t kLockedByte = off_t{1} << 61;

void require_written(bool succeeded, const fs::path& file) {
  if (!succeeded)
    fail("cannot write {}: {}", file.string(), std::generic_category().message(errno));
}

}  // namespace

std::unique_ptr<Draft> Draft::claim(const fs::path& file) {
  const fs::path path = path_for(file);
  FileDescriptor draft(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  require_written(static_cast<bool>(draft), path);
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kLockedByte, .l_len = 1};
  if (fcntl(draft.get(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES))
    return {};
  require_written(ftruncate(draft.get(), 0) == 0, path);  // A run that was killed may have left it.
  return std::make_unique<Draft>(path, std::move(draft));
}

Draft::~Draft() {
  if (!finished_) unlink(path_.c_str());
}

void Draft::finish_as(const fs::path& file) {
  // Or a power cut could leave neither the old file nor the new.
  if (fs::exists(file)) require_written(fdatasync(locked_.get()) == 0, path_);
  require_written(rename(path_.c_str(), file.c_str()) == 0, file);
  finished_ = true;
}

}  // namespace clnn::tool
