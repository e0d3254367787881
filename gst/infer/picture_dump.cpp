#include "gst/infer/picture_dump.h"

#include <cairo.h>

#include <vector>

#include "engine/base/error.h"
#include "gst/support/ref.h"

namespace clnn::gst {

void write_png(const std::filesystem::path& path, std::span<const uint8_t> rgb, Size size) {
  std::vector<uint32_t> pixels(static_cast<size_t>(size.width) * size.height);
  require(rgb.size() == 3 * pixels.size(), "Cannot write {}: {} bytes are not a {}x{} picture",
          path.string(), rgb.size(), size.width, size.height);
  for (size_t i = 0; i < pixels.size(); ++i) {
    pixels[i] = rgb[3 * i] << 16 | rgb[3 * i + 1] << 8 | rgb[3 * i + 2];
  }
  const Owned<cairo_surface_t, cairo_surface_destroy> surface(cairo_image_surface_create_for_data(
      reinterpret_cast<unsigned char*>(pixels.data()), CAIRO_FORMAT_RGB24, size.width, size.height,
      4 * size.width));
  const cairo_status_t status = cairo_surface_write_to_png(surface.get(), path.c_str());
  require(status == CAIRO_STATUS_SUCCESS, "Cannot write {}: {}. Check dump-input.", path.string(),
          cairo_status_to_string(status));
}

}  // namespace clnn::gst
