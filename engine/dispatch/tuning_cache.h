#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/dispatch/matcher.h"

namespace clnn {

// The fastest measured kernel for each device and problem, in a JSON file; docs/tuning.md has its
// format. An entry is used only while its kernel and parameters are still legal.
class TuningCache {
 public:
  // An empty path means $XDG_CACHE_HOME/clnn/tuning.json. A missing or damaged file is empty.
  explicit TuningCache(std::filesystem::path file);

  const std::filesystem::path& file() const { return file_; }
  // The position of the stored choice among `choices`.
  std::optional<size_t> find(const Problem& problem, const std::vector<Choice>& choices) const;
  void insert(const Problem& problem, const Choice& choice, double microseconds);
  // Adds the new entries to what the file holds by now, and replaces it in one step. A file that
  // cannot be read is first renamed to FILE.unreadable. Throws Error if it cannot write.
  void save() const;
  // Creates the file's folder, and tells whether save() may write there.
  bool prepare() const;

  struct Entry {
    std::string kernel;
    Parameters parameters;
    double microseconds = 0;
  };
  using Entries = std::map<std::string, std::map<std::string, Entry>>;  // By device, then problem.

 private:
  std::filesystem::path file_;
  Entries entries_;
  Entries added_;
};

// Equal for problems that are equally fast with the same kernel.
std::string problem_key(const Problem& problem);

}  // namespace clnn
