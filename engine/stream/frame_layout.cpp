#include "engine/stream/frame_layout.h"

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/shape.h"

namespace clnn {
namespace {

constexpr int kTexelRowStride = 1 << 16;  // As in load_texel.
constexpr int kMaxImageSide = 1 << 15;

std::optional<ImageLayout> image_of(const Plane& plane) {
  return plane.memory ? plane.memory->image() : std::nullopt;
}

int sample_bytes(const Frame& frame) { return has_wide_samples(frame) ? 2 : 1; }

void check_bytes(const Frame& frame, const Component& component) {
  const Plane& plane = frame.planes[component.plane];
  const int64_t needed =
      int64_t{(frame.size.height - 1) >> component.y_shift} * plane.stride_bytes +
      int64_t{(frame.size.width - 1) >> component.x_shift} * component.step_bytes +
      component.offset_bytes + sample_bytes(frame);
  const size_t bytes = plane.memory ? plane.memory->size_bytes() : plane.host.size();
  const int64_t start = plane.memory ? static_cast<int64_t>(plane.offset_bytes) : 0;
  require(plane.stride_bytes > 0 &&
              std::cmp_less_equal(start + needed, std::min<size_t>(bytes, kMaxElements)),
          "plane {} of a {}x{} frame needs {} bytes with its stride of {}, but has {}",
          component.plane, frame.size.width, frame.size.height, start + needed, plane.stride_bytes,
          bytes);
}

void check_image(const Frame& frame, const Component& component, const ImageLayout& image) {
  require(image.channel_bytes == sample_bytes(frame) &&
              image.texel_bytes() == component.step_bytes &&
              component.offset_bytes < image.texel_bytes(),
          "plane {} needs an image with {} channels of {} bits, but has {} of {}", component.plane,
          component.step_bytes / sample_bytes(frame), 8 * sample_bytes(frame), image.channels,
          8 * image.channel_bytes);
  // Some drivers round the chroma of an odd size down. The kernel then repeats the last sample.
  require(image.width >= frame.size.width >> component.x_shift &&
              image.height >= frame.size.height >> component.y_shift &&
              std::max(frame.size.width, frame.size.height) <= kMaxImageSide,
          "plane {} of a {}x{} frame does not fit its image of {}x{}", component.plane,
          frame.size.width, frame.size.height, image.width, image.height);
}

}  // namespace

const Component& component_of(const PixelFormat& format, size_t number) {
  return format.components[format.color_model == ColorModel::grey ? 0 : number];
}

bool has_wide_samples(const Frame& frame) { return frame.format.depth_bits > 8; }

bool is_in_images(const Frame& frame) { return !frame.planes.empty() && image_of(frame.planes[0]); }

void check_layout(const Frame& frame) {
  for (size_t number = 0; number < 3; ++number) {
    const Component& component = component_of(frame.format, number);
    require(component.plane >= 0 && std::cmp_less(component.plane, frame.planes.size()),
            "the frame lacks plane {}", component.plane);
    const std::optional<ImageLayout> image = image_of(frame.planes[component.plane]);
    require(image.has_value() == is_in_images(frame), "either all planes must be images, or none");
    image ? check_image(frame, component, *image) : check_bytes(frame, component);
  }
  require(component_of(frame.format, 1).step_bytes == component_of(frame.format, 2).step_bytes,
          "the pixel format's second and third components must be spaced alike");
}

SampleGrid sample_grid(const Frame& frame, size_t number) {
  const Component& component = component_of(frame.format, number);
  const Plane& plane = frame.planes[component.plane];
  if (const std::optional<ImageLayout> image = image_of(plane)) {
    const int stored = component.offset_bytes / image->channel_bytes;
    const int channel = image->blue_first && stored < 3 ? 2 - stored : stored;
    return {component.plane, channel, kTexelRowStride, 1};
  }
  const auto start = static_cast<int64_t>(plane.memory ? plane.offset_bytes : 0);
  return {component.plane, start + component.offset_bytes, plane.stride_bytes,
          component.step_bytes};
}

}  // namespace clnn
