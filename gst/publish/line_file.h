#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "gst/publish/results_file.h"

namespace clnn::gst {

// A file, pipe or standard output that gets whole lines, unbuffered: a reader sees each at once,
// and a killed process leaves none behind. Failures throw Error.
class LineFile {
 public:
  // An empty path, `-` and `stdout` mean standard output. Another thread may clear `may_wait` to
  // end a wait for a full pipe.
  LineFile(const std::string& path, bool append, const FileLayout& layout,
           const std::atomic<bool>& may_wait);

  // Makes a file this run's, as ResultsFile::begin() describes. The first write() does so too.
  void begin();
  // Adds the line break, and finishes.
  void write(const std::string& line);
  // Blocks while a pipe is full. What a wait that was ended leaves is written first next time.
  void finish();
  // Gives a full pipe a moment to take what is left, and throws if it does not.
  void close();

 private:
  struct Unwritten {
    std::mutex mutex;
    std::string bytes;
  };

  static std::shared_ptr<Unwritten> unwritten_of(int descriptor);
  void use(FileDescriptor output);
  // Returns whether all is out.
  bool write_what_fits();

  std::string name_;
  std::string header_;  // That a pipe has yet to get.
  std::optional<ResultsFile> file_;
  std::optional<FileDescriptor> output_;  // Of a file, only once it has begun.
  size_t most_per_write_bytes_ = 0;
  const std::atomic<bool>& may_wait_;
  std::shared_ptr<Unwritten> unwritten_;
};

}  // namespace clnn::gst
