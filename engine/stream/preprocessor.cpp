#include "engine/stream/preprocessor.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "engine/base/error.h"
#include "engine/runtime/group_limit.h"
#include "engine/stream/frame_layout.h"
#include "engine/stream/host_planes.h"
#include "engine/vision/color.h"

namespace clnn {
namespace {

// The arguments that change from frame to frame. `to` is a KernelBuilder, which declares them, or
// an ArgumentWriter, which sets them in the same order.
template <typename Sink>
void describe_geometry(Sink& to, const Frame& frame, const Placement& placement) {
  const Rect& region = placement.region;
  to.integer("picture_x", placement.picture.x);
  to.integer("picture_y", placement.picture.y);
  to.integer("picture_width", placement.picture.width);
  to.integer("picture_height", placement.picture.height);
  const auto& m = placement.to_frame;
  to.real("x_from_x", m[0]);
  to.real("x_from_y", m[1]);
  to.real("x_origin", m[2] + (m[0] + m[1] - 1) / 2);
  to.real("y_from_x", m[3]);
  to.real("y_from_y", m[4]);
  to.real("y_origin", m[5] + (m[3] + m[4] - 1) / 2);
  to.integer("first_x", region.x);
  to.integer("last_x", region.x + region.width - 1);
  to.integer("first_y", region.y);
  to.integer("last_y", region.y + region.height - 1);

  const Component& chroma = component_of(frame.format, 1);
  const float scale_x = 1.0F / static_cast<float>(1 << chroma.x_shift);
  const float scale_y = 1.0F / static_cast<float>(1 << chroma.y_shift);
  to.real("chroma_scale_x", scale_x);
  to.real("chroma_scale_y", scale_y);
  to.real("chroma_origin_x", frame.format.chroma_cosited_x ? 0 : (scale_x - 1) / 2);
  to.real("chroma_origin_y", frame.format.chroma_cosited_y ? 0 : (scale_y - 1) / 2);
  to.integer("chroma_first_x", region.x >> chroma.x_shift);
  to.integer("chroma_last_x", (region.x + region.width - 1) >> chroma.x_shift);
  to.integer("chroma_first_y", region.y >> chroma.y_shift);
  to.integer("chroma_last_y", (region.y + region.height - 1) >> chroma.y_shift);

  to.integer("step0", sample_grid(frame, 0).step);
  to.integer("chroma_step", sample_grid(frame, 1).step);
  constexpr const char* kStrides[] = {"stride0", "stride1", "stride2"};
  for (size_t i = 0; i < 3; ++i) to.integer(kStrides[i], sample_grid(frame, i).stride);
}

template <typename Sink>
void describe_color(Sink& to, const PixelFormat& format, const Recipe& recipe, DataType target) {
  constexpr const char* kNames[3][6] = {{"m00", "m01", "m02", "m03", "gain0", "shift0"},
                                        {"m10", "m11", "m12", "m13", "gain1", "shift1"},
                                        {"m20", "m21", "m22", "m23", "gain2", "shift2"}};
  const ColorMatrix matrix =
      to_rgb_matrix(format.color_model, format.full_range, format.depth_bits);
  const float rounding = numeric_of(target) == Numeric::integer ? 0.5F : 0;
  for (size_t channel = 0; channel < 3; ++channel) {
    auto row = matrix[recipe.color_order == ColorOrder::rgb ? channel : 2 - channel];
    if (recipe.color_order == ColorOrder::grey) {
      for (size_t i = 0; i < 4; ++i)
        row[i] = 0.299F * matrix[0][i] + 0.587F * matrix[1][i] + 0.114F * matrix[2][i];
    }
    for (size_t i = 0; i < 4; ++i) to.real(kNames[channel][i], row[i]);
    to.real(kNames[channel][4], 1 / recipe.std[channel]);
    to.real(kNames[channel][5], rounding - recipe.mean[channel] / recipe.std[channel]);
  }
  to.real("pad_value", recipe.pad_value);
  to.integer("sample_shift", format.shift_bits);
  to.integer("sample_mask", (1 << format.depth_bits) - 1);
}

// Where a kernel's numbers are one argument, it has room for those of so many regions.
constexpr size_t kRegionsInALaunch = 14;

// Sets one region's arguments. With `packed`, its numbers are appended there instead.
class ArgumentWriter {
 public:
  ArgumentWriter(Kernel& kernel, std::vector<int32_t>* packed) : kernel_(kernel), packed_(packed) {}

  void integer(const char* /*name*/, int64_t value) { number(static_cast<int32_t>(value)); }
  void real(const char* /*name*/, float value) { number(value); }
  void tensor(const std::shared_ptr<Memory>& memory, int64_t offset) {
    if (is_first_) next(memory);
    number(static_cast<int32_t>(offset));
  }
  void next(const KernelArgument& value) { kernel_.set_argument(count_++, value); }
  void end_region() { is_first_ = false; }

 private:
  template <typename Number>
  void number(Number value) {
    packed_ != nullptr ? packed_->push_back(std::bit_cast<int32_t>(value)) : next(value);
  }

  Kernel& kernel_;
  std::vector<int32_t>* packed_;
  size_t count_ = 0;
  bool is_first_ = true;
};

template <typename Sink>
void describe(Sink& to, const Frame& frame, const Placement& placement, const Recipe& recipe,
              const TensorView& target) {
  describe_geometry(to, frame, placement);
  describe_color(to, frame.format, recipe, target.type);
  // A grey picture is stored three times in one place.
  to.integer("dst_channel_stride", target.shape[0] == 1 ? 0 : target.strides[0]);
  to.integer("dst_row_stride", target.strides[1]);
  to.integer("dst_pixel_stride", target.strides[2]);
}

// Keeps only the arguments that describe() does not set, which come last.
Dispatch make_dispatch(const Target& device, const Frame& frame, const TensorView& target,
                       bool bicubic) {
  const int width = device.is_cpu && !is_in_images(frame) ? 8 : 1;
  KernelBuilder kernel(device, "portable/preprocess.cl", width);
  kernel.define("WIDE_SAMPLES", has_wide_samples(frame));
  kernel.define("BICUBIC", bicubic);
  kernel.define("IMAGES", is_in_images(frame));
  for (const char* name : {"plane0", "plane1", "plane2"}) {
    is_in_images(frame) ? kernel.image(name) : kernel.input(name, {{DataType::u8}});
  }
  kernel.output("dst", target);
  describe(kernel, frame, {}, {}, target);
  const auto per_frame = static_cast<ptrdiff_t>(kernel.argument_count());
  kernel.integer("dst_width", target.shape[2]);
  Dispatch dispatch = kernel.over_items(target.shape[1], ceil_div(target.shape[2], width));
  if (device.quirks.packs_arguments) {
    dispatch.source.packs_scalars = true;
    dispatch.source.constants += fmt::format("#define PARTS {}\n", kRegionsInALaunch);
    dispatch.source.parameters.push_back({KernelParameter::Kind::integer, "part_groups"});
    dispatch.arguments.emplace_back(static_cast<int32_t>(dispatch.grid(1).groups[0]));
  }
  dispatch.arguments.erase(dispatch.arguments.begin(), dispatch.arguments.begin() + per_frame);
  return dispatch;
}

}  // namespace

KernelSource preprocess_source(const Target& device, const Frame& frame, const TensorView& target,
                               bool bicubic) {
  return make_dispatch(device, frame, target, bicubic).source;
}

struct Preprocessor::State {
  struct Variant {
    std::unique_ptr<Kernel> kernel;
    Dispatch dispatch;
  };

  [[gnu::visibility("hidden")]] size_t enqueue(Queue& queue, const Frame& frame,
                                               std::span<const Placement> placements,
                                               const Recipe& recipe, const PictureTarget& target);

  Engine& engine;
  std::map<std::tuple<bool, bool, bool, DataType, Shape>, Variant> variants;
  HostPlanes host_planes{engine.device()};
};

Preprocessor::Preprocessor(Engine& engine) : state_(new State{engine}) {}
Preprocessor::~Preprocessor() = default;

size_t Preprocessor::enqueue(Queue& queue, const Frame& frame, const Placement& placement,
                             const Recipe& recipe, const PictureTarget& target) {
  return state_->enqueue(queue, frame, {&placement, 1}, recipe, target);
}

size_t Preprocessor::enqueue(Queue& queue, const Frame& frame,
                             std::span<const Placement> placements, const Recipe& recipe,
                             const PictureTarget& target) {
  return state_->enqueue(queue, frame, placements, recipe, target);
}

void Preprocessor::release() { state_->host_planes.release(); }

size_t Preprocessor::State::enqueue(Queue& queue, const Frame& frame,
                                    std::span<const Placement> placements, const Recipe& recipe,
                                    const PictureTarget& target) {
  for (const Placement& placement : placements) {
    const Rect& region = placement.region;
    require(region.width > 0 && region.height > 0 && region.x >= 0 && region.y >= 0 &&
                region.width <= frame.size.width - region.x &&
                region.height <= frame.size.height - region.y,
            "the region is empty or lies outside the frame");
  }
  check_layout(frame);
  Variant& variant = variants[{is_in_images(frame), has_wide_samples(frame), recipe.bicubic,
                               target.view.type, target.view.shape}];
  if (!variant.kernel) {
    const Target device = fit_groups(engine, [&](const Target& facts) {
      return preprocess_source(facts, frame, target.view, recipe.bicubic);
    });
    variant.dispatch = make_dispatch(device, frame, target.view, recipe.bicubic);
    variant.kernel =
        text_of(variant.dispatch.source).build(engine.compile_context())->make_kernel(kEntryPoint);
  }

  size_t copied_bytes = 0;
  Frame moved{.size = frame.size, .format = frame.format};
  moved.planes = host_planes.on_device(queue, frame, copied_bytes);
  const std::vector<Plane>& planes = moved.planes;
  const bool packs = variant.dispatch.source.packs_scalars;
  std::array<const Memory*, 4> used{nullptr, nullptr, nullptr, target.memory.get()};
  for (size_t number = 0; number < 3; ++number)
    used[number] = planes[sample_grid(frame, number).plane].memory.get();
  const auto launch = [&](size_t first, size_t count) {
    std::vector<int32_t> packed;
    ArgumentWriter arguments(*variant.kernel, packs ? &packed : nullptr);
    arguments.next(1);  // One sample for each region.
    for (size_t i = first; i < first + count; ++i) {
      for (size_t number = 0; number < 3; ++number) {
        const SampleGrid grid = sample_grid(moved, number);
        arguments.tensor(planes[grid.plane].memory, grid.offset);
      }
      const int64_t sample = target.sample + static_cast<int64_t>(i);
      arguments.tensor(target.memory, target.view.offset + sample * target.view.sample_stride);
      describe(arguments, frame, placements[i], recipe, target.view);
      for (const Argument& fixed : variant.dispatch.arguments)
        arguments.integer("", std::get<int32_t>(fixed));
      arguments.end_region();
    }
    packed.resize(packed.size() / count * kRegionsInALaunch);
    if (packs) arguments.next(std::move(packed));
    Grid grid = variant.dispatch.grid(1);
    grid.groups[1] = count;
    queue.launch(*variant.kernel, grid, "preprocess");
  };
  queue.with_access(used, [&] {
    const size_t most = packs ? kRegionsInALaunch : 1;
    for (size_t first = 0; first < placements.size(); first += most)
      launch(first, std::min(most, placements.size() - first));
  });
  return copied_bytes;
}

}  // namespace clnn
