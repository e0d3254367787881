#pragma once

#include <va/va.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// What tests and the OpenCL layer see of the software VA driver. It has NV12 and P010 surfaces,
// padded and filled with junk; a video processor that scales; and an H.264 "decoder" that paints.

namespace rig {

struct VaCounts {
  int surfaces = 0;  // Alive now,
  int images = 0;    // as are these.
  int surfaces_created = 0;
  int exports = 0;
  int cpu_reads = 0;  // Of a surface's pixels.
  int cpu_writes = 0;
};

VaCounts va_counts();

// Every rule of VA or of an OpenCL extension that was broken since the last call.
std::vector<std::string> take_violations();
void report_violation(std::string rule);

// How the surfaces that are created from now on are stored.
struct SurfaceLayout {
  bool tiled = false;  // Exported with Intel's Y-tile modifier, and really not linear.
  bool object_per_plane = false;
  // A fault: a tiled surface is exported as linear. RIG_VA_HIDES_TILING starts a program so.
  bool hides_tiling = false;
};
void set_surface_layout(SurfaceLayout layout);

// Gives a sample on the 16-bit scale. `channel` is 0 for Y, 1 for U and 2 for V, and the
// coordinates are in that channel's samples.
using Painter = std::function<uint16_t(int channel, int x, int y)>;

// What the H.264 decoder paints; by default, gradient().
void set_decoded_picture(Painter painter);
uint16_t gradient(int channel, int x, int y);

// Acts as a decoder: the surface is junk from now until someone calls vaSyncSurface.
void decode_into(VASurfaceID surface, const Painter& painter);
// From now on, vaSyncSurface finishes the picture and then reports this error.
void conceal_errors_in(VASurfaceID surface, VAStatus error = VA_STATUS_ERROR_DECODING_ERROR);

// The rest is the private channel between a vendor's VA and OpenCL drivers.

// A whole plane, padding rows included, with no padding between rows.
struct PlanePixels {
  int width = 0;
  int height = 0;
  int channels = 1;
  int channel_bytes = 1;
  std::vector<std::byte> bytes;
};

// Nothing if the display has no such surface or plane.
std::optional<PlanePixels> read_plane(VADisplay display, VASurfaceID surface, unsigned plane);
void write_plane(VASurfaceID surface, unsigned plane, const std::vector<std::byte>& bytes);
// Counts the OpenCL images over a surface, and how many are acquired.
void count_sharing(VASurfaceID surface, int images_added, int acquired_added);

}  // namespace rig
