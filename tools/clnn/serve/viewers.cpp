#include "tools/clnn/serve/viewers.h"

#include <sys/resource.h>
#include <unistd.h>

namespace clnn::tool {
namespace {

constexpr size_t kLargestAudience = 100;
constexpr unsigned kPatienceSeconds = 3;
constexpr int kNiceness = 10;

}  // namespace

Viewers::Viewers() {
  worker_.add([] { setpriority(PRIO_PROCESS, gettid(), kNiceness); });
}

void Viewers::show(const std::string& name, Camera& camera, int longest_side, Exchange& exchange) {
  Audience& audience = audiences_[name];
  std::erase_if(audience.waiting, [](const auto& each) { return each.expired(); });
  if (audience.waiting.size() >= kLargestAudience)
    throw Refusal{SOUP_STATUS_SERVICE_UNAVAILABLE, "Too many are waiting for this camera"};
  exchange.defer(kPatienceSeconds,
                 {SOUP_STATUS_SERVICE_UNAVAILABLE, "The camera has given no picture"});
  audience.waiting.push_back(exchange.weak_from_this());
  audience.longest_side = std::max(audience.longest_side, longest_side);
  if (audience.is_drawing) return;
  camera.want_frame([this, name](Shot shot) {
    on_main_thread([this, name, shot = std::move(shot)] { draw(name, shot); });
  });
}

// A camera lends out one frame at a time, as its decoder may have few.
void Viewers::draw(const std::string& name, Shot shot) {
  Audience& audience = audiences_[name];
  if (audience.waiting.empty() || std::exchange(audience.is_drawing, true)) return;
  worker_.add([this, name, shot = std::move(shot), side = audience.longest_side] {
    try {
      on_main_thread([this, name, jpeg = painter_.paint(shot, side)] { answer(name, jpeg, ""); });
    } catch (const std::exception& error) {
      on_main_thread([this, name, cause = std::string(error.what())] { answer(name, "", cause); });
    }
  });
}

void Viewers::answer(const std::string& name, const std::string& jpeg, const std::string& failure) {
  const Audience audience = std::move(audiences_.extract(name).mapped());
  for (const auto& each : audience.waiting) {
    const std::shared_ptr<Exchange> exchange = each.lock();
    if (exchange && jpeg.empty()) exchange->refuse({SOUP_STATUS_INTERNAL_SERVER_ERROR, failure});
    if (exchange && !jpeg.empty()) exchange->reply(SOUP_STATUS_OK, "image/jpeg", jpeg);
  }
}

}  // namespace clnn::tool
