#pragma once

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "clnn/results.hpp"

// A road with four lanes, as an imperfect detector sees it. Every vehicle drives its whole length.

namespace clnn::test {

struct TrafficOptions {
  unsigned seed = 1;
  bool perspective = false;  // The camera looks along the road, not down at it.
  int frame_rate = 10;
  int vehicles = 40;
  float speed = 10;        // In metres per second. Each lane differs by up to a fifth.
  float size = 3;          // A vehicle's width in the picture, in metres.
  float miss_rate = 0;     // Of single detections.
  float label_noise = 0;   // The share of detections with the other label.
  float jitter = 0.02F;    // The standard deviation of each edge, in sizes of the box.
  float false_alarms = 0;  // Per frame.
  float shake = 0;         // The camera's, in pixels.
};

class TrafficScene {
 public:
  static constexpr Size kPicture{1280, 720};
  static constexpr float kRoadLength = 60;  // In metres, like the next two.
  static constexpr float kLaneWidth = 4;
  static constexpr float kRoadWidth = 4 * kLaneWidth;

  struct Vehicle {
    std::string label;
    int lane = 0;  // Even ones run towards the larger distances.
    float speed = 0;
    float starts_at = 0;
  };

  struct Detection {
    Box box;
    std::string label;
    float confidence = 0;
    int vehicle = -1;  // Its index, or -1 for a false alarm.
  };

  explicit TrafficScene(const TrafficOptions& options) : options_(options), random_(options.seed) {
    float end = 0;
    for (int lane = 0; lane < 4; ++lane) {
      const float speed = options.speed * uniform(0.8F, 1.2F);
      float time = uniform(0.5F, 2);
      for (int i = lane; i < options.vehicles; i += 4) {
        vehicles.push_back({uniform(0, 1) < 0.3F ? "truck" : "car", lane, speed, time});
        end = std::max(end, time + (kRoadLength + 2 * options.size) / speed);
        time += 2 * options.size / speed + uniform(0.8F, 3);
      }
    }
    for (int frame = 0; frame < (end + 1) * options.frame_rate; ++frame) {
      frames.push_back(detect(static_cast<float>(frame) / options.frame_rate));
    }
  }

  // Where a point of the road is in the picture.
  Point project(float along, float across) const {
    const float scale = pixels_per_metre(along);
    if (!options_.perspective) return {along * scale, 200 + across * scale * 1.3F};
    return {640 + (across - kRoadWidth / 2) * scale, -120 + kCameraHeight * scale};
  }

  std::vector<Vehicle> vehicles;
  std::vector<std::vector<Detection>> frames;

 private:
  static constexpr float kCameraHeight = 14;

  float pixels_per_metre(float along) const {
    return options_.perspective ? 1300 / (20 + along) : kPicture.width / kRoadLength;
  }

  // The library's distributions differ between its versions.
  float uniform(float low, float high) {
    return low + (high - low) * static_cast<float>(random_() >> 8U) / (1U << 24U);
  }
  float normal(float deviation) {
    return deviation * (uniform(-1, 1) + uniform(-1, 1) + uniform(-1, 1));
  }

  Box box_at(float along, float across) const {
    const Point foot = project(along, across);
    const float width = options_.size * pixels_per_metre(along);
    return {foot.x - width / 2, foot.y - 0.7F * width, foot.x + width / 2, foot.y};
  }

  void add(Detection seen, std::vector<Detection>& to) {
    Box& box = seen.box;
    const float across = options_.jitter * box.width();
    const float down = options_.jitter * box.height();
    const Box whole{box.left + normal(across), box.top + normal(down), box.right + normal(across),
                    box.bottom + normal(down)};
    box = intersection(whole, {0, 0, kPicture.width, kPicture.height});
    if (box.area() > 0.3F * whole.area()) to.push_back(std::move(seen));
  }

  std::vector<Detection> detect(float time) {
    const Point camera{normal(options_.shake), normal(options_.shake)};
    std::vector<Detection> found;
    for (int i = 0; i < std::ssize(vehicles); ++i) {
      const auto& [label, lane, speed, starts_at] = vehicles[i];
      const float driven = (time - starts_at) * speed - options_.size;
      if (driven < -options_.size || driven > kRoadLength + options_.size) continue;
      if (uniform(0, 1) < options_.miss_rate) continue;
      const bool is_truck = (label == "truck") != (uniform(0, 1) < options_.label_noise);
      const Box box = box_at(lane % 2 == 0 ? driven : kRoadLength - driven,
                             (static_cast<float>(lane) + 0.5F) * kLaneWidth);
      add({shifted(box, camera), is_truck ? "truck" : "car", uniform(0.55F, 0.95F), i}, found);
    }
    if (uniform(0, 1) < options_.false_alarms) {
      const float along = uniform(0, kRoadLength);
      add({box_at(along, uniform(0, kRoadWidth)), "car", uniform(0.3F, 0.7F)}, found);
    }
    return found;
  }

  TrafficOptions options_;
  std::mt19937 random_;
};

// Scenes across views, frame rates, speeds and sizes, each with its own share of every fault.
inline std::vector<TrafficOptions> traffic_scenes(unsigned seed, int vehicles) {
  std::mt19937 random(seed);
  const auto pick = [&](std::array<float, 3> choices) { return choices[random() % 3]; };
  std::vector<TrafficOptions> scenes;
  for (const bool perspective : {false, true}) {
    for (const int frame_rate : {5, 10, 30}) {
      for (const float speed : {2.0F, 10.0F, 25.0F}) {
        for (const float size : {0.7F, 3.0F}) {
          scenes.push_back({static_cast<unsigned>(random()), perspective, frame_rate, vehicles,
                            speed, size, pick({0, 0.1F, 0.2F}), pick({0, 0.1F, 0.25F}),
                            pick({0.01F, 0.02F, 0.04F}), pick({0, 0.05F, 0.2F})});
        }
      }
    }
  }
  return scenes;
}

}  // namespace clnn::test
