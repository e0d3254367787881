#pragma once

#include <gst/video/video.h>

#include <optional>
#include <string>
#include <vector>

#include "clnn/frame.hpp"
#include "gst/support/ref.h"

// GStreamer's descriptions of a picture, in the engine's terms.

namespace clnn::gst {

constexpr int kMaxFrameSide = 32768;
constexpr int64_t kMaxFramePixels = 250'000'000;  // At 8 bytes each, kernels can still index them.

// Every format whose samples are whole bytes or little-endian words on a regular grid.
const std::vector<GstVideoFormat>& supported_formats();

// Whether it is one of the others, which GStreamer can turn into one of those on the host.
bool needs_unpacking(const GstVideoFormatInfo& format);
// The same of frames. Those that come as single fields need it in any format.
bool needs_unpacking(const GstVideoInfo& info);

constexpr const char* kVaMemoryFeature = "memory:VAMemory";
constexpr const char* kCudaMemoryFeature = "memory:CUDAMemory";

// Those formats, in system memory or with a caps feature.
Ref<GstCaps> supported_caps(const char* feature = nullptr,
                            const std::vector<GstVideoFormat>& formats = supported_formats());
// Those formats in dma-bufs that are neither tiled nor compressed.
Ref<GstCaps> linear_dma_buf_caps();

// Of fixed caps.
bool has_feature(const GstCaps* caps, const char* feature);
// Of the first structure.
bool in_system_memory(const GstCaps* caps);

// Throws Error unless the caps are fixed, within the limits, and of a supported format or one in
// system memory that can be unpacked.
GstVideoInfo parse_video_caps(const GstCaps* caps);

// GStreamer's `poffset`, put right where it has VYUY as UYVY and counts words in P010 and its kin.
int component_offset_bytes(const GstVideoFormatInfo& format, int component);

PixelFormat pixel_format(const GstVideoInfo& info);

// With the plane's pixels as texels. Nothing if its samples are unevenly spaced, as in YUY2.
std::optional<ImageLayout> plane_as_image(const GstVideoInfo& info, int plane);

// The value of an `image-orientation` tag; upright if it is not understood.
Orientation parse_orientation(const char* tag);
std::string orientation_tag(Orientation orientation);

// Which of a buffer's stored pixels count.
struct VisibleArea {
  Size stored;
  Rect picture;  // What the caps describe. Boxes are relative to its corner.
  Rect shown;    // The part of it that the crop metadata keeps.
};

// Throws Error if the buffer's metadata contradicts the caps.
VisibleArea visible_area(GstBuffer* buffer, const GstVideoInfo& info);

}  // namespace clnn::gst
