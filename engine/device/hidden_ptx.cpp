#include "engine/device/hidden_ptx.h"

#include "engine/base/error.h"

namespace clnn {
namespace {

constexpr std::string_view kMark = "//sm_90a ";
constexpr std::string_view kTarget = ".target sm_90";

}  // namespace

bool hides_instructions(std::string_view source) {
  return source.find(kMark) != std::string_view::npos;
}

std::string reveal_instructions(std::string ptx) {
  const size_t target = ptx.find(kTarget);
  const size_t body = ptx.find("\n{", ptx.find(".entry"));
  require(target < body && body != std::string::npos, "the driver's binary is not PTX for sm_90");
  for (size_t at = body; (at = ptx.find(kMark, at)) != std::string::npos;)
    ptx.replace(at, kMark.size(), kMark.size(), ' ');
  if (const size_t at = ptx.find(".minnctapersm", body); at != std::string::npos) {
    const std::string directive = ptx.substr(at, ptx.find('\n', at) - at);
    ptx.erase(at, directive.size()).insert(body, "\n" + directive);
  }
  if (ptx[target + kTarget.size()] != 'a') ptx.insert(target + kTarget.size(), "a");
  return ptx;
}

}  // namespace clnn
