#include "tests/gst/rig/reference.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/gst/rig/files.h"

namespace clnn::gst::test {

void expect_pets_reference(const std::vector<Pipeline::Output>& frames,
                           const std::string& reference_path) {
  ASSERT_EQ(frames.size(), 795U);
  for (size_t i = 1; i < frames.size(); ++i) ASSERT_GT(frames[i].pts, frames[i - 1].pts);

  const auto reference = nlohmann::json::parse(read_text(reference_path));
  int expected = 0;
  int found = 0;
  for (const auto& result : reference.at("results")) {
    for (const auto& detection : result.at("detections")) {
      if (detection.at("score") < 0.5) continue;
      const auto& edges = detection.at("box");
      const Box box{edges[0], edges[1], edges[2], edges[3]};
      ++expected;
      found += std::ranges::any_of(frames.at(result.at("frame")).objects, [&](const Object& ours) {
        return ours.label == detection.at("label").get<std::string>() &&
               intersection_over_union(ours.box, box) >= 0.9;
      });
    }
  }
  std::printf("Found %d of %d reference detections\n", found, expected);
  ASSERT_GT(expected, 0);
  EXPECT_GE(found, 0.95 * expected);
}

}  // namespace clnn::gst::test
