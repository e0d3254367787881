#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clnn::test {

// One reader of users' files.
struct FuzzTarget {
  std::string_view name;
  // Throws Error if the product refuses the bytes. Any other exception is a fault.
  void (*read)(const std::string& bytes);
  // Inputs to start from.
  std::vector<std::string> (*seeds)();
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace clnn::test
