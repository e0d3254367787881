#pragma once

#include <string>

namespace clnn::gst {

// A file, pipe or standard output that gets whole lines, unbuffered: a reader sees each at once,
// and a killed process leaves none behind. Failures throw Error.
class LineFile {
 public:
  // An empty path, `-` and `stdout` mean standard output. A file is emptied.
  explicit LineFile(const std::string& path);
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;
  ~LineFile();

  // Adds the line break. Blocks while a pipe is full.
  void write(std::string line);

 private:
  bool standard_output_;
  std::string name_;
  int descriptor_;
};

}  // namespace clnn::gst
