#include "engine/base/error.h"
#include "tools/clnn/commands.h"

namespace clnn::tool {

void serve(const Options& /*options*/) {
  fail("this build cannot serve. Build it with libsoup 3: -Dserve=enabled");
}

}  // namespace clnn::tool
