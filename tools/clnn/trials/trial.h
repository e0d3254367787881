#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "clnn/device.hpp"
#include "clnn/engine.hpp"
#include "clnn/frame.hpp"
#include "engine/base/error.h"

// `clnn check` puts one picture into each kind of memory, as a decoder or an application would.

namespace clnn::trials {

// NV12 noise with padded rows, so that any wrong offset, pitch or tiling shows.
class Picture {
 public:
  static constexpr Size kSize{322, 242};
  static constexpr int kStrideBytes = 384;

  Picture();

  std::span<const std::byte> bytes() const { return bytes_; }
  static int rows(int plane) { return kSize.height >> plane; }
  std::span<const std::byte> plane(int index) const;

  // Its size and format, with no planes.
  static Frame blank();
  Frame on_host() const;
  // `memory` holds bytes().
  static Frame in(const std::shared_ptr<Memory>& memory);

 private:
  std::vector<std::byte> bytes_;
};

// The machine lacks something that the route needs. That is no fault of the route.
class Unavailable : public Error {
 public:
  using Error::Error;
};

struct Delivery {
  std::shared_ptr<Engine> engine;
  Frame frame;
};

struct Trial {
  std::string source;
  Route route;
  // Throws Unavailable, or Error if the route fails.
  std::function<Delivery(const Picture&)> deliver;
};

// System memory, and OpenCL's buffers, images and USM.
std::vector<Trial> opencl_trials(const std::shared_ptr<Engine>& engine);
// `node` is a DRM render node.
std::vector<Trial> va_trials(const std::shared_ptr<Engine>& engine, const std::string& node);
// `heap` is a DMA heap, where cameras and V4L2 decoders get their memory.
std::vector<Trial> dma_heap_trials(const std::shared_ptr<Engine>& engine, const std::string& heap);
Trial cuda_trial(const std::shared_ptr<Engine>& engine);

}  // namespace clnn::trials
