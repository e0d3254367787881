#pragma once

#include <va/va.h>
#include <va/va_drmcommon.h>

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/base/file_descriptor.h"
#include "tests/rig/va_driver.h"

namespace rig {

// NV12 or P010 with no padding: the luma plane, then the interleaved chroma.
struct Pixels {
  Pixels(unsigned fourcc, int width, int height);

  int sample_bytes() const { return fourcc == VA_FOURCC_P010 ? 2 : 1; }
  int columns(unsigned plane) const { return plane == 0 ? width : (width + 1) / 2; }
  int rows(unsigned plane) const { return plane == 0 ? height : (height + 1) / 2; }
  size_t row_bytes(unsigned plane) const {
    return size_t{plane + 1} * columns(plane) * sample_bytes();
  }
  size_t offset_of(int channel, int x, int y) const;

  uint16_t sample(int channel, int x, int y) const;
  void paint(const Painter& painter, const VARectangle& area);

  unsigned fourcc;
  int width;
  int height;
  std::array<std::vector<std::byte>, 2> planes;
};

// Pixels in memfds, which stand in for dma-bufs.
class Surface {
 public:
  Surface(VADisplay display, unsigned fourcc, int width, int height, SurfaceLayout layout);

  // What a reader of the memory would see now. Its size includes the padding.
  Pixels load() const;
  void store(const Pixels& pixels);
  // As a GPU that has only been told to write: junk is visible until finish().
  void start_writing(Pixels pixels);
  void finish();

  VADRMPRIMESurfaceDescriptor export_descriptors(bool separate_layers) const;
  Pixels blank() const { return {fourcc, padded_width_, padded_height_}; }

  const VADisplay display;
  const unsigned fourcc;
  const int width;
  const int height;
  // A memfd has no fences, so a surface that GStreamer exported is written at once.
  bool writes_at_once = false;
  VAStatus sync_status = VA_STATUS_SUCCESS;
  int opencl_images = 0;
  int opencl_acquired = 0;

 private:
  size_t offset_of(unsigned plane) const;
  size_t object_of(unsigned plane) const { return layout_.object_per_plane ? plane : 0; }
  size_t object_bytes() const;

  SurfaceLayout layout_;
  int padded_width_;
  int padded_height_;
  size_t pitch_;
  std::vector<clnn::FileDescriptor> objects_;
  std::optional<Pixels> unfinished_;
};

// What all displays of the process share.
struct VaState {
  std::recursive_mutex mutex;
  std::map<VASurfaceID, Surface> surfaces;
  SurfaceLayout layout;
  Painter decoded_picture = gradient;
  VaCounts counts;
  std::vector<std::string> violations;
};

VaState& va_state();

}  // namespace rig
