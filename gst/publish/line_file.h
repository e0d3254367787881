#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

namespace clnn::gst {

// A file, pipe or standard output that gets whole lines, unbuffered: a reader sees each at once,
// and a killed process leaves none behind. Failures throw Error.
class LineFile {
 public:
  // An empty path, `-` and `stdout` mean standard output. A file is emptied. Another thread may
  // clear `may_wait` to end a wait for a full pipe.
  LineFile(const std::string& path, const std::atomic<bool>& may_wait);
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;
  ~LineFile();

  // Adds the line break, and finishes.
  void write(const std::string& line);
  // Blocks while a pipe is full. What a wait that was ended leaves is written first next time.
  void finish();

 private:
  struct Unwritten {
    std::mutex mutex;
    std::string bytes;
  };

  // Returns whether all is out.
  bool write_what_fits();

  bool standard_output_;
  std::string name_;
  int descriptor_;
  size_t most_per_write_bytes_ = 0;
  const std::atomic<bool>& may_wait_;
  std::shared_ptr<Unwritten> unwritten_;
};

}  // namespace clnn::gst
