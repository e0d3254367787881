#include "tests/rig/va_surface.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace rig {
namespace {

constexpr std::byte kJunk{0xa5};
constexpr uint64_t kIntelYTiled = 0x0100000000000002;
constexpr size_t kHeaderBytes = 256;  // Before each plane, so that no offset can be guessed.

int round_up(int value, int step) { return (value + step - 1) / step * step; }

// Stands in for tiling, and is its own inverse.
void scramble(std::vector<std::byte>& plane) { std::ranges::reverse(plane); }

void expect_transfer(ssize_t transferred, size_t bytes) {
  if (std::cmp_not_equal(transferred, bytes)) throw std::runtime_error("a memfd failed");
}

}  // namespace

Pixels::Pixels(unsigned fourcc, int width, int height)
    : fourcc(fourcc), width(width), height(height) {
  for (unsigned plane : {0, 1}) planes[plane].assign(row_bytes(plane) * rows(plane), kJunk);
}

size_t Pixels::offset_of(int channel, int x, int y) const {
  const size_t column = channel == 0 ? x : 2 * x + channel - 1;
  return y * row_bytes(std::min(channel, 1)) + column * sample_bytes();
}

uint16_t Pixels::sample(int channel, int x, int y) const {
  const std::byte* at = &planes[std::min(channel, 1)][offset_of(channel, x, y)];
  if (sample_bytes() == 1) return std::to_integer<int>(at[0]) << 8;
  return std::to_integer<int>(at[1]) << 8 | std::to_integer<int>(at[0]);
}

void Pixels::paint(const Painter& painter, const VARectangle& area) {
  for (int channel = 0; channel < 3; ++channel) {
    const int plane = std::min(channel, 1);
    const int left = area.x >> plane;
    const int top = area.y >> plane;
    const int right = std::min((area.x + area.width + plane) >> plane, columns(plane));
    const int bottom = std::min((area.y + area.height + plane) >> plane, rows(plane));
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        const uint16_t value = painter(channel, x - left, y - top);
        std::byte* at = &planes[plane][offset_of(channel, x, y)];
        if (sample_bytes() == 2) *at++ = static_cast<std::byte>(value & 0xc0);
        *at = static_cast<std::byte>(value >> 8);
      }
    }
  }
}

Surface::Surface(VADisplay display, unsigned fourcc, int width, int height, SurfaceLayout layout)
    : display(display),
      fourcc(fourcc),
      width(width),
      height(height),
      layout_(layout),
      padded_width_(round_up(width, 16)),
      padded_height_(round_up(height, 32)),
      pitch_(round_up(static_cast<int>(blank().row_bytes(0)) + 1, 64)) {
  const std::vector<std::byte> filling(object_bytes(), kJunk);
  while (objects_.size() <= object_of(1)) {
    const int object = objects_.emplace_back(memfd_create("rig-surface", MFD_CLOEXEC)).get();
    expect_transfer(pwrite(object, filling.data(), filling.size(), 0), filling.size());
  }
}

size_t Surface::offset_of(unsigned plane) const {
  const bool follows_luma = plane == 1 && !layout_.object_per_plane;
  return kHeaderBytes + (follows_luma ? pitch_ * padded_height_ + kHeaderBytes : 0);
}

size_t Surface::object_bytes() const { return 2 * kHeaderBytes + pitch_ * padded_height_ * 3 / 2; }

Pixels Surface::load() const {
  Pixels pixels = blank();
  for (unsigned plane : {0, 1}) {
    std::vector<std::byte> stored(pitch_ * pixels.rows(plane));
    expect_transfer(
        pread(objects_[object_of(plane)].get(), stored.data(), stored.size(), offset_of(plane)),
        stored.size());
    if (layout_.tiled) scramble(stored);
    const size_t row_bytes = pixels.row_bytes(plane);
    for (int y = 0; y < pixels.rows(plane); ++y) {
      std::memcpy(&pixels.planes[plane][y * row_bytes], &stored[y * pitch_], row_bytes);
    }
  }
  return pixels;
}

void Surface::store(const Pixels& pixels) {
  for (unsigned plane : {0, 1}) {
    std::vector<std::byte> stored(pitch_ * pixels.rows(plane), kJunk);
    const size_t row_bytes = pixels.row_bytes(plane);
    for (int y = 0; y < pixels.rows(plane); ++y) {
      std::memcpy(&stored[y * pitch_], &pixels.planes[plane][y * row_bytes], row_bytes);
    }
    if (layout_.tiled) scramble(stored);
    expect_transfer(
        pwrite(objects_[object_of(plane)].get(), stored.data(), stored.size(), offset_of(plane)),
        stored.size());
  }
}

void Surface::start_writing(Pixels pixels) {
  if (opencl_acquired > 0) report_violation("VA wrote to a surface that OpenCL had acquired");
  unfinished_ = std::move(pixels);
  if (writes_at_once) {
    finish();
  } else {
    store(blank());
  }
}

void Surface::finish() {
  if (unfinished_) store(*unfinished_);
  unfinished_.reset();
}

VADRMPRIMESurfaceDescriptor Surface::export_descriptors(bool separate_layers) const {
  VADRMPRIMESurfaceDescriptor result{.fourcc = fourcc,
                                     .width = static_cast<uint32_t>(width),
                                     .height = static_cast<uint32_t>(height)};
  for (const clnn::FileDescriptor& object : objects_) {
    result.objects[result.num_objects++] = {
        fcntl(object.get(), F_DUPFD_CLOEXEC, 0), static_cast<uint32_t>(object_bytes()),
        layout_.tiled && !layout_.hides_tiling ? kIntelYTiled : 0};
  }
  const bool wide = fourcc == VA_FOURCC_P010;
  const std::array<uint64_t, 2> drm_formats{
      wide ? VA_FOURCC('R', '1', '6', ' ') : VA_FOURCC('R', '8', ' ', ' '),
      wide ? VA_FOURCC('G', 'R', '3', '2') : VA_FOURCC('G', 'R', '8', '8')};
  result.num_layers = separate_layers ? 2 : 1;
  for (unsigned plane : {0, 1}) {
    auto& layer = result.layers[separate_layers ? plane : 0];
    const unsigned i = layer.num_planes++;
    layer.drm_format = separate_layers ? drm_formats[plane] : fourcc;
    layer.object_index[i] = object_of(plane);
    layer.offset[i] = offset_of(plane);
    layer.pitch[i] = pitch_;
  }
  return result;
}

// Never destroyed, as GStreamer frees displays at exit.
VaState& va_state() {
  static const bool faulty = std::getenv("RIG_VA_HIDES_TILING") != nullptr;
  static auto* const state = new VaState{.layout = {.tiled = faulty, .hides_tiling = faulty}};
  return *state;
}

VaCounts va_counts() {
  const std::lock_guard lock(va_state().mutex);
  VaCounts counts = va_state().counts;
  counts.surfaces = static_cast<int>(va_state().surfaces.size());
  return counts;
}

std::vector<std::string> take_violations() {
  const std::lock_guard lock(va_state().mutex);
  return std::exchange(va_state().violations, {});
}

void report_violation(std::string rule) {
  const std::lock_guard lock(va_state().mutex);
  va_state().violations.push_back(std::move(rule));
}

void set_surface_layout(SurfaceLayout layout) {
  const std::lock_guard lock(va_state().mutex);
  va_state().layout = layout;
}

void set_decoded_picture(Painter painter) {
  const std::lock_guard lock(va_state().mutex);
  va_state().decoded_picture = std::move(painter);
}

uint16_t gradient(int channel, int x, int y) {
  const int value = channel == 0 ? 3 * x + 5 * y : 7 * (channel == 1 ? x : y);
  return 0x4000 + (value << 6) % 0x8000;
}

void conceal_errors_in(VASurfaceID surface, VAStatus error) {
  const std::lock_guard lock(va_state().mutex);
  va_state().surfaces.at(surface).sync_status = error;
}

void decode_into(VASurfaceID surface, const Painter& painter) {
  const std::lock_guard lock(va_state().mutex);
  Surface& target = va_state().surfaces.at(surface);
  Pixels pixels = target.blank();
  pixels.paint(painter,
               {0, 0, static_cast<uint16_t>(target.width), static_cast<uint16_t>(target.height)});
  target.start_writing(std::move(pixels));
}

std::optional<PlanePixels> read_plane(VADisplay display, VASurfaceID surface, unsigned plane) {
  const std::lock_guard lock(va_state().mutex);
  const auto found = va_state().surfaces.find(surface);
  if (found == va_state().surfaces.end() || found->second.display != display || plane > 1) {
    return std::nullopt;
  }
  Pixels pixels = found->second.load();
  return PlanePixels{pixels.columns(plane), pixels.rows(plane), static_cast<int>(plane) + 1,
                     pixels.sample_bytes(), std::move(pixels.planes[plane])};
}

void write_plane(VASurfaceID surface, unsigned plane, const std::vector<std::byte>& bytes) {
  const std::lock_guard lock(va_state().mutex);
  Surface& target = va_state().surfaces.at(surface);
  Pixels pixels = target.load();
  pixels.planes.at(plane) = bytes;
  target.store(pixels);
}

void count_sharing(VASurfaceID surface, int images_added, int acquired_added) {
  const std::lock_guard lock(va_state().mutex);
  const auto found = va_state().surfaces.find(surface);
  if (found == va_state().surfaces.end()) return;
  found->second.opencl_images += images_added;
  found->second.opencl_acquired += acquired_added;
}

}  // namespace rig
