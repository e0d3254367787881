#pragma once

#include <filesystem>
#include <memory>

#include "engine/base/file_descriptor.h"

namespace clnn::tool {

// An empty file, NAME.part, that gets its real name only once it is whole. Otherwise it is removed.
class Draft {
 public:
  static std::filesystem::path path_for(std::filesystem::path file) { return file += ".part"; }
  // Null while another process writes it. Throws Error if it cannot be made.
  static std::unique_ptr<Draft> claim(const std::filesystem::path& file);

  Draft(std::filesystem::path path, FileDescriptor locked)
      : path_(std::move(path)), locked_(std::move(locked)) {}
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  void finish_as(const std::filesystem::path& file);

 private:
  std::filesystem::path path_;
  FileDescriptor locked_;
  bool finished_ = false;
};

}  // namespace clnn::tool
