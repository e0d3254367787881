#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/base/file_descriptor.h"

namespace clnn::gst {

// The name of the element message for each saved event. Its field `json` is the record's text.
constexpr const char* kRecordMessage = "clnn-record";

// A folder of clips and snapshots that stays under a size, by losing its oldest. Only files with
// the names that new_name() gives are counted or deleted. Any thread may use it, and failures throw
// Error.
class RecordFolder {
 public:
  // One file, which has a hidden name until publish(), and is deleted if that never comes.
  class File {
   public:
    File(std::shared_ptr<RecordFolder> folder, std::string name);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    void append(std::string_view bytes);
    void publish();
    bool is_published() const { return is_published_; }

   private:
    std::filesystem::path path() const;

    std::shared_ptr<RecordFolder> folder_;
    std::string name_;
    FileDescriptor descriptor_;
    bool is_published_ = false;
  };

  // Makes the folder. The recorders of one process share its size, under the smallest limit.
  static std::shared_ptr<RecordFolder> open(const std::filesystem::path& path,
                                            uint64_t limit_bytes);
  explicit RecordFolder(std::filesystem::path path) : path_(std::move(path)) {}

  // With no extension. Names sort by time, in UTC.
  static std::string new_name(std::string_view kind);
  // Deletes the files with such names that were begun before this time.
  static void delete_before(const std::filesystem::path& path, int64_t microseconds_since_1970);

 private:
  struct Entry {
    uint64_t bytes = 0;
    bool is_open = false;
  };

  void scan();
  void make_room(const std::string& name, uint64_t bytes);
  void close(const std::string& name, bool is_kept);

  const std::filesystem::path path_;
  std::mutex mutex_;
  uint64_t limit_bytes_ = UINT64_MAX;
  std::map<std::string, Entry> files_;  // By their published names.
  uint64_t total_bytes_ = 0;
  std::chrono::steady_clock::time_point scanned_at_;
};

}  // namespace clnn::gst
