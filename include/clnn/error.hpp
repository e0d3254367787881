#pragma once

// The exception of the C++ interface.

#include <stdexcept>

#pragma GCC visibility push(default)

namespace clnn {

// The one exception that the engine throws. Its text names the cause and, where there is one, the
// remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace clnn

#pragma GCC visibility pop
