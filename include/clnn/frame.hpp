#pragma once

// Video frames on the host or on a device, and how they become a model's input.

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "clnn/engine.hpp"
#include "clnn/results.hpp"

#pragma GCC visibility push(default)

namespace clnn {

enum class ColorModel { rgb, grey, bt601, bt709, bt2020 };

// One plane's bytes, from its first sample to its last: on the device if `memory` is set, else on
// the host. Memory that is an image needs no offset or stride; then all planes must be images.
struct Plane {
  std::span<const std::byte> host;
  std::shared_ptr<Memory> memory;
  size_t offset_bytes = 0;  // Into `memory`.
  int stride_bytes = 0;
};

// Where the samples of one colour component lie. This describes planar, semi-planar and packed
// formats alike.
struct Component {
  int plane = 0;
  int offset_bytes = 0;  // Of the first sample, in its plane.
  int step_bytes = 1;    // From one sample to the next in a row.
  int x_shift = 0;       // log2 of the subsampling.
  int y_shift = 0;
  bool operator==(const Component&) const = default;
};

struct PixelFormat {
  // R, G, B or Y, U, V. Grey uses the first alone.
  std::array<Component, 3> components;
  int depth_bits = 8;  // Above 8, a sample is a little-endian 16-bit word,
  int shift_bits = 0;  // whose value starts at this bit.
  ColorModel color_model = ColorModel::rgb;
  bool full_range = true;
  // Whether subsampled chroma lies on the first luma sample that it covers, not between them.
  bool chroma_cosited_x = false;
  bool chroma_cosited_y = false;
  bool operator==(const PixelFormat&) const = default;
};

// A picture as a decoder left it.
struct Frame {
  Size size;
  PixelFormat format;
  std::vector<Plane> planes;
  Orientation orientation;
  double pixel_aspect = 1;  // A pixel's width over its height.
  // The pixels may be read once this is done.
  Event ready;
  // Keeps the planes valid. It is dropped on an engine thread as soon as the device has finished
  // with them, and before the job's event is set.
  std::shared_ptr<void> owner;
};

// NV12 for 8 bits and P010 for 10, with the colours of HD video.
inline PixelFormat semi_planar_format(int depth_bits) {
  const int bytes = depth_bits > 8 ? 2 : 1;
  return {
      .components = {{{0, 0, bytes, 0, 0}, {1, 0, 2 * bytes, 1, 1}, {1, bytes, 2 * bytes, 1, 1}}},
      .depth_bits = depth_bits,
      .shift_bits = 8 * bytes - depth_bits,
      .color_model = ColorModel::bt709,
      .full_range = false};
}

enum class ColorOrder { rgb, bgr, grey };

enum class ResizeMode {
  stretch,
  letterbox,           // Keep the aspect; centre the picture and pad around it.
  letterbox_top_left,  // Keep the aspect; pad to the right and below.
  crop,                // Keep the aspect; fill the input with the middle of the picture.
  shrink,              // As letterbox_top_left, but never enlarge.
  shrink_to_multiple,  // As shrink, then stretch each side to the nearest kSideMultiple.
  height,              // Fill the height; pad to the right, or squeeze what is too wide.
};

constexpr int kSideMultiple = 32;

// As users write them.
constexpr std::array kColorOrderNames{"rgb", "bgr", "grey"};
constexpr std::array kResizeModeNames{
    "stretch", "letterbox", "letterbox-top-left", "crop", "shrink", "shrink-to-multiple", "height"};
constexpr const char* name_of(ColorOrder order) {
  return kColorOrderNames.at(static_cast<size_t>(order));
}
constexpr const char* name_of(ResizeMode mode) {
  return kResizeModeNames.at(static_cast<size_t>(mode));
}

// How a picture becomes a model's input: value = (pixel - mean) / std, on the 0..255 scale, with
// `mean` and `std` in the model's channel order.
struct Recipe {
  Size input;
  ColorOrder color_order = ColorOrder::rgb;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{1, 1, 1};
  ResizeMode resize = ResizeMode::stretch;
  float pad_value = 0;
  float crop_fraction = 1;  // How much of the picture's short side a crop keeps.
  bool truncates = false;   // Whether a centred picture's size is rounded down, not to the nearest.
  // An object's box is widened to the input's shape and then enlarged by this; 0 takes it as it is.
  float crop_scale = 0;
  bool aligns_faces = false;  // By their five landmarks, as ArcFace is trained.
  bool bicubic = false;       // With antialiasing, as Pillow resizes. Otherwise it is bilinear.
};

// What the user set. Each wins over the model's metadata and the family's default.
struct RecipeOverrides {
  std::optional<int> input_width;
  std::optional<int> input_height;
  std::optional<ColorOrder> color_order;
  std::optional<std::array<float, 3>> mean;
  std::optional<std::array<float, 3>> std;
  std::optional<ResizeMode> resize;
  std::optional<float> pad_value;
  std::optional<float> crop_fraction;
  std::optional<float> crop_scale;
  bool operator==(const RecipeOverrides&) const = default;
};

// Where a region of a frame lands in a model's input.
struct Placement {
  Rect region;   // In the frame.
  Rect picture;  // In the input; the rest is padding. A crop's reaches past the input.
  // From input to frame coordinates: x' = m[0] x + m[1] y + m[2], y' = m[3] x + m[4] y + m[5].
  std::array<float, 6> to_frame{};
};

Placement place(const Rect& region, Orientation orientation, double pixel_aspect,
                const Recipe& recipe);

// Where a picture goes: sample `sample` of a tensor whose view has the axes (channel, row, column).
struct PictureTarget {
  std::shared_ptr<Memory> memory;
  TensorView view;
  int sample = 0;
};

// Turns frames into a model's input, with one launch each. Use it from one thread at a time, and on
// one queue.
class Preprocessor {
 public:
  explicit Preprocessor(Engine& engine);
  ~Preprocessor();

  // The frame must stay valid and unchanged until release(). Blocks while a kernel compiles, once
  // for each kind of memory, sample size and target type. Shared memory is acquired for this launch
  // alone. Returns the bytes that it copies from the host. Throws Error if the frame's planes are
  // too small for what it claims to be.
  size_t enqueue(Queue& queue, const Frame& frame, const Placement& placement, const Recipe& recipe,
                 const PictureTarget& target);
  // The same for several regions of one frame, which go to the target's sample and those after it.
  // They share launches where the driver makes that cheaper.
  size_t enqueue(Queue& queue, const Frame& frame, std::span<const Placement> placements,
                 const Recipe& recipe, const PictureTarget& target);

  // Lets go of the frames' memory. Call it once the queue has run all that was enqueued.
  void release();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clnn

#pragma GCC visibility pop
