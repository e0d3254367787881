#pragma once

#include <va/va.h>

#include <string_view>

#include "engine/base/error.h"

namespace clnn::va {

inline void check(std::string_view function, VAStatus status) {
  if (status != VA_STATUS_SUCCESS) fail("{} failed: {}", function, vaErrorStr(status));
}

}  // namespace clnn::va
