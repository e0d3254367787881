#include <algorithm>
#include <random>

#include "clnn/frame.hpp"
#include "tools/clnn/trials/trial.h"

namespace clnn::trials {
namespace {

constexpr size_t kLumaBytes = size_t{Picture::kStrideBytes} * Picture::kSize.height;

}  // namespace

Picture::Picture() : bytes_(kLumaBytes * 3 / 2) {
  std::mt19937 random;
  std::ranges::generate(bytes_, [&] { return static_cast<std::byte>(random()); });
}

std::span<const std::byte> Picture::plane(int index) const {
  return index == 0 ? bytes().first(kLumaBytes) : bytes().subspan(kLumaBytes);
}

Frame Picture::blank() { return {.size = kSize, .format = semi_planar_format(8)}; }

Frame Picture::on_host() const {
  Frame frame = blank();
  frame.planes = {{.host = plane(0), .stride_bytes = kStrideBytes},
                  {.host = plane(1), .stride_bytes = kStrideBytes}};
  return frame;
}

Frame Picture::in(const std::shared_ptr<Memory>& memory) {
  Frame frame = blank();
  frame.planes = {{.memory = memory, .stride_bytes = kStrideBytes},
                  {.memory = memory, .offset_bytes = kLumaBytes, .stride_bytes = kStrideBytes}};
  return frame;
}

}  // namespace clnn::trials
