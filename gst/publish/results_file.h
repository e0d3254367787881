#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>

#include "engine/base/file_descriptor.h"

namespace clnn::gst {

// What tells the files of one format from all others.
struct FileLayout {
  // Given up to 4 KiB of a file's start, which may be empty or cut at any byte.
  bool (*begins_like)(std::string_view start, std::string_view header) = nullptr;
  std::string header;        // The first line of a file, if it has one.
  bool is_document = false;  // One run writes all of it, so it cannot be continued or shared.
};

bool begins_with_header(std::string_view start, std::string_view header);

// A regular file of results, which may hold an earlier run's lines and may be shared with other
// streams and processes. No line in it is ever erased. Failures throw Error.
class ResultsFile {
 public:
  // Nothing for a pipe, a device or a name of a descriptor, such as /dev/fd/3. Refuses a file that
  // is not results. It makes a missing file, and changes no other.
  static std::optional<ResultsFile> at(const std::filesystem::path& path, bool append,
                                       const FileLayout& layout);

  // Opens it for appending. An earlier run's lines first move to NAME.1, NAME.2 and so on, unless
  // `append` was set or another stream has used the file since at(). While the descriptor is open,
  // others join the file in the same way. An empty file gets the header.
  FileDescriptor begin() const;

 private:
  ResultsFile(std::filesystem::path path, bool append, FileLayout layout);

  // Of the file that has the name now, and with no other stream between its own checks and changes.
  FileDescriptor open_exclusively() const;
  void move_aside(const FileDescriptor& file) const;
  void finish_last_line(const FileDescriptor& file) const;

  std::filesystem::path path_;  // Not a link.
  FileLayout layout_;
  bool continues_;
  struct stat at_start_{};
};

}  // namespace clnn::gst
