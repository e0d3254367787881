#include "engine/models/picture_frame.h"

#include <cstring>

#include "engine/base/error.h"

namespace clnn {
namespace {

constexpr int kMaxSide = 32768;
constexpr ptrdiff_t kMaxPlaneBytes = ptrdiff_t{1} << 30;
// A CPU's kernel gathers neighbouring pixels that lie up to this far apart.
constexpr ptrdiff_t kMaxPixelStride = 4;

// Where the samples of a picture lie, with every stride filled in.
struct Samples {
  const std::byte* first;
  Size size;
  int channels;  // Those that are read.
  ptrdiff_t row;
  ptrdiff_t pixel;
  ptrdiff_t channel;

  ptrdiff_t row_bytes() const { return (size.width - 1) * pixel + 1; }
  ptrdiff_t plane_bytes() const { return (size.height - 1) * row + row_bytes(); }
  ptrdiff_t lowest_channel() const { return std::min<ptrdiff_t>((channels - 1) * channel, 0); }
  ptrdiff_t channel_span() const { return (channels - 1) * std::abs(channel); }
  bool is_interleaved() const { return channel_span() < pixel; }
  bool is_readable() const {
    return pixel > 0 && pixel <= kMaxPixelStride && row <= kMaxPlaneBytes / size.height &&
           row >= row_bytes() + (is_interleaved() ? channel_span() : 0) &&
           (is_interleaved() || std::abs(channel) >= plane_bytes());
  }
};

Samples samples_of(const Picture& picture) {
  const bool has_colour =
      picture.format != PictureFormat::grey && picture.format != PictureFormat::nv12;
  const bool has_alpha =
      picture.format == PictureFormat::rgba || picture.format == PictureFormat::bgra;
  const int stored = has_alpha ? 4 : has_colour ? 3 : 1;
  const ptrdiff_t pixel = picture.pixel_stride != 0 ? picture.pixel_stride : stored;
  return {static_cast<const std::byte*>(picture.pixels),
          {picture.width, picture.height},
          has_colour ? 3 : 1,
          picture.row_stride != 0 ? picture.row_stride : picture.width * std::abs(pixel),
          pixel,
          picture.channel_stride != 0 ? picture.channel_stride : 1};
}

Samples packed_copy(const Samples& from, std::shared_ptr<void>& owner) {
  const ptrdiff_t row = ptrdiff_t{from.size.width} * from.channels;
  const auto bytes = std::make_shared<std::vector<std::byte>>(row * from.size.height);
  std::byte* to = bytes->data();
  for (int y = 0; y < from.size.height; ++y) {
    for (int x = 0; x < from.size.width; ++x) {
      const std::byte* pixel = from.first + y * from.row + x * from.pixel;
      for (int channel = 0; channel < from.channels; ++channel)
        *to++ = pixel[channel * from.channel];
    }
  }
  owner = bytes;
  return {bytes->data(), from.size, from.channels, row, from.channels, 1};
}

Plane plane_at(const std::byte* first, ptrdiff_t bytes, ptrdiff_t stride) {
  return {.host = {first, static_cast<size_t>(bytes)}, .stride_bytes = static_cast<int>(stride)};
}

Frame nv12_frame(const Picture& picture, const Samples& luma) {
  const ptrdiff_t chroma_row_bytes = (ptrdiff_t{picture.width} + 1) / 2 * 2;
  require(luma.pixel == 1 && luma.is_readable() && luma.row >= chroma_row_bytes,
          "NV12 needs packed rows, from the top down, with a stride of at least {} bytes",
          chroma_row_bytes);
  const std::byte* chroma = picture.chroma ? static_cast<const std::byte*>(picture.chroma)
                                           : luma.first + picture.height * luma.row;
  return {.size = luma.size,
          .format = semi_planar_format(8),
          .planes = {
              plane_at(luma.first, luma.plane_bytes(), luma.row),
              plane_at(chroma, (picture.height - 1) / 2 * luma.row + chroma_row_bytes, luma.row)}};
}

}  // namespace

Frame frame_of(const Picture& picture) {
  require(picture.pixels != nullptr, "the picture has no pixels");
  require(picture.width > 0 && picture.height > 0 && picture.width <= kMaxSide &&
              picture.height <= kMaxSide &&
              ptrdiff_t{picture.width} * picture.height * 3 <= kMaxPlaneBytes,
          "the picture is {} x {}, but its sides must be from 1 to {}, and its pixels fit in 1 GiB",
          picture.width, picture.height, kMaxSide);
  Samples samples = samples_of(picture);
  if (picture.format == PictureFormat::nv12) return nv12_frame(picture, samples);
  // Such a row stride was given in pixels. In a transposed picture, the pixel stride spans a
  // column.
  require(picture.height == 1 || picture.pixel_stride != 0 ||
              std::abs(samples.row) >= picture.width * samples.pixel,
          "the row stride is {}, but a row has {} bytes", samples.row,
          picture.width * samples.pixel);

  Frame frame{.size = samples.size};
  if (!samples.is_readable()) samples = packed_copy(samples, frame.owner);
  if (samples.channels == 1) frame.format.color_model = ColorModel::grey;
  const bool is_blue_first =
      picture.format == PictureFormat::bgr || picture.format == PictureFormat::bgra;
  if (samples.is_interleaved()) {
    frame.planes = {plane_at(samples.first + samples.lowest_channel(),
                             samples.plane_bytes() + samples.channel_span(), samples.row)};
  }
  for (int colour = 0; colour < samples.channels; ++colour) {
    const ptrdiff_t offset = (is_blue_first ? 2 - colour : colour) * samples.channel;
    Component& component = frame.format.components.at(colour);
    component.step_bytes = static_cast<int>(samples.pixel);
    if (samples.is_interleaved()) {
      component.offset_bytes = static_cast<int>(offset - samples.lowest_channel());
    } else {
      component.plane = colour;
      frame.planes.push_back(plane_at(samples.first + offset, samples.plane_bytes(), samples.row));
    }
  }
  return frame;
}

}  // namespace clnn
