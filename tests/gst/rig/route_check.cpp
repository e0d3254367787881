#include "tests/gst/rig/route_check.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

// Many cells have the same score, so rounding decides their order.
std::vector<Object> by_place(std::vector<Object> objects) {
  std::ranges::sort(objects, {},
                    [](const Object& each) { return std::pair(each.box.top, each.box.left); });
  return objects;
}

}  // namespace

std::string RouteCheck::detector(const std::string& name, const std::string& properties) const {
  return fmt::format("cldetect name={} model={} dump-input={} {}", name, tiny_model(), folder_ / "",
                     properties);
}

void RouteCheck::set_reference(const std::string& source) {
  Pipeline pipeline(source + " ! " + detector("reference") + " ! fakesink name=sink");
  pipeline.run();
  ASSERT_EQ(pipeline.messages.errors, std::vector<std::string>{});
  ASSERT_FALSE(pipeline.frames.at(0).objects.empty());
  expected_ = pipeline.frames;
}

void RouteCheck::expect_reference(const Pipeline& pipeline, const std::string& name) const {
  ASSERT_EQ(pipeline.messages.errors, std::vector<std::string>{});
  ASSERT_EQ(pipeline.frames.size(), expected_.size());
  for (size_t i = 0; i < expected_.size(); ++i) {
    const std::vector<Object> found = by_place(pipeline.frames[i].objects);
    const std::vector<Object> wanted = by_place(expected_[i].objects);
    ASSERT_EQ(found.size(), wanted.size());
    for (size_t j = 0; j < found.size(); ++j) {
      EXPECT_EQ(whole_pixels(found[j].box), whole_pixels(wanted[j].box));
      EXPECT_NEAR(found[j].confidence.value(), wanted[j].confidence.value(), 0.02);
    }
  }
  expect_reference_pictures(name);
}

void RouteCheck::expect_reference_pictures(const std::string& name) const {
  for (size_t i = 0; i < expected_.size(); ++i) {
    const Picture wanted = Picture::read_png(folder_ / fmt::format("reference-{:06}.png", i));
    const Picture seen = Picture::read_png(folder_ / fmt::format("{}-{:06}.png", name, i));
    int worst = 0;
    for (size_t j = 0; j < wanted.pixels.size(); ++j) {
      worst = std::max(worst, distance(wanted.pixels[j], seen.pixels.at(j)));
    }
    EXPECT_LE(worst, 1) << name << ", frame " << i;
  }
}

void expect_route(const Pipeline& pipeline, const std::string& name, const std::string& route) {
  const auto detector = pipeline.element(name.c_str());
  const uint64_t frames = statistic(detector.get(), "frames");
  EXPECT_GT(frames, 0U);
  EXPECT_EQ(statistic(detector.get(), ("frames-" + route).c_str()), frames) << route;
  EXPECT_EQ(statistic(detector.get(), "host-copy-bytes") > 0, route == "host-copy") << route;
}

}  // namespace clnn::gst::test
