#include "gst/overlay/device_painter.h"

#include <numeric>

#include "engine/dispatch/kernel_builder.h"
#include "engine/runtime/group_limit.h"
#include "engine/stream/frame_layout.h"
#include "gst/overlay/rule.h"

namespace clnn::gst {
namespace {

// The kernel's integers. Those that are no sizes are indices into the scene's words.
struct Numbers {
  int measuring = 0;
  int width = 0;
  int height = 0;
  int components = 0;
  int wide = 0;
  int sample_shift = 0;
  int layouts = 0;
  int blurs = 0;
  int tiles = 0;
};

constexpr std::pair<const char*, int Numbers::*> kNumbers[] = {
    {"measuring", &Numbers::measuring}, {"width", &Numbers::width},
    {"height", &Numbers::height},       {"components", &Numbers::components},
    {"wide", &Numbers::wide},           {"sample_shift", &Numbers::sample_shift},
    {"layouts", &Numbers::layouts},     {"blurs", &Numbers::blurs},
    {"tiles", &Numbers::tiles}};

int end_of(const std::vector<int32_t>& words) { return static_cast<int>(words.size()); }

// Appends where each tile's list starts, where the last one ends, and then the lists: twice each
// shape's index, plus 1 if it is solid there.
void append_tiles(std::vector<int32_t>& words, int tile_count, std::span<const Patch> patches) {
  std::vector<int32_t> next(tile_count + 1);
  next[0] = end_of(words) + tile_count + 1;
  for (const Patch& patch : patches) ++next[patch.tile + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  words.insert(words.end(), next.begin(), next.end());
  words.resize(next.back());
  for (const Patch& patch : patches) words[next[patch.tile]++] = 2 * patch.shape + patch.solid;
}

Component component_in(const GstVideoFormatInfo& format, int number) {
  return {static_cast<int>(format.plane[number]), component_offset_bytes(format, number),
          format.pixel_stride[number], static_cast<int>(format.w_sub[number]),
          static_cast<int>(format.h_sub[number])};
}

// The engine knows no alpha, so each component takes its turn as a grey picture.
SampleGrid checked_grid(Frame frame, const Component& component) {
  frame.format.color_model = ColorModel::grey;
  frame.format.components[0] = component;
  check_layout(frame);
  return sample_grid(frame, 0);
}

}  // namespace

KernelSource overlay_source(const Target& device, bool images) {
  KernelBuilder kernel(device, "portable/overlay.cl", 1);
  kernel.include("portable/overlay_rule.h");
  kernel.define("IMAGES", images);
  for (const char* name : {"plane0", "plane1", "plane2", "plane3"}) {
    images ? kernel.image(name) : kernel.input(name, {{DataType::u8}});
  }
  kernel.input("words", {{DataType::i32}});
  kernel.input("bytes", {{DataType::u8}});
  kernel.output("means", {{DataType::i32}});
  kernel.output("target", {{DataType::u8}});
  for (const auto& [name, member] : kNumbers) kernel.integer(name, 0);
  return kernel.finish(default_group_size(device), nullptr).source;
}

DevicePainter::DevicePainter(std::shared_ptr<Engine> engine)
    : engine_(std::move(engine)), queue_(engine_->device().make_queue(false)) {}

const DevicePainter::Variant& DevicePainter::variant_for(bool images) {
  Variant& variant = variants_[images];
  if (!variant.kernel) {
    const auto source_for = [&](const Target& facts) { return overlay_source(facts, images); };
    const Target device = fit_groups(*engine_, source_for);
    variant = {
        text_of(source_for(device)).build(engine_->compile_context())->make_kernel(kEntryPoint),
        static_cast<size_t>(default_group_size(device))};
  }
  return variant;
}

void DevicePainter::upload(std::shared_ptr<Memory>& memory, std::span<const std::byte> bytes) {
  if (!memory || memory->size_bytes() < bytes.size()) {
    memory = engine_->device().allocate(std::bit_ceil(bytes.size() + 1));
  }
  if (!bytes.empty()) queue_->write(*memory, 0, bytes);
}

void DevicePainter::paint(Scene scene, Frame source, const Rect& picture,
                          const GstVideoInfo& layout, const std::shared_ptr<Memory>& target) {
  for (Plane& plane : source.planes) {  // The importer could only map it, and has said so.
    if (!plane.memory) plane.memory = engine_->device().upload(plane.host);
  }
  const Variant& variant = variant_for(is_in_images(source));
  Kernel& kernel = *variant.kernel;
  size_t argument = 0;
  kernel.set_argument(argument++, 1);  // One sample.
  std::vector<const Memory*> used;
  const auto bind = [&](const std::shared_ptr<Memory>& memory, int64_t offset) {
    kernel.set_argument(argument++, memory);
    kernel.set_argument(argument++, static_cast<int32_t>(offset));
    used.push_back(memory.get());
  };

  std::vector<int32_t>& words = scene.words();
  Numbers numbers{.width = picture.width,
                  .height = picture.height,
                  .components = static_cast<int>(layout.finfo->n_components),
                  .wide = has_wide_samples(source),
                  .sample_shift = source.format.shift_bits,
                  .layouts = end_of(words)};
  for (int number = 0; number < 4; ++number) {
    const Component component = component_in(*layout.finfo, number % numbers.components);
    const SampleGrid grid = checked_grid(source, component);
    bind(source.planes[grid.plane].memory, grid.offset);
    words.insert(words.end(),
                 {component.x_shift, component.y_shift,
                  (picture.y >> component.y_shift) * grid.stride +
                      (picture.x >> component.x_shift) * grid.step,
                  grid.stride, grid.step,
                  static_cast<int>(layout.offset[component.plane]) + component.offset_bytes,
                  layout.stride[component.plane], component.step_bytes});
  }
  numbers.blurs = end_of(words);
  words.insert(words.end(), scene.blurs().begin(), scene.blurs().end());
  numbers.tiles = end_of(words);
  const int64_t tiles = ceil_div(picture.width, TILE_SIDE) * ceil_div(picture.height, TILE_SIDE);
  append_tiles(words, static_cast<int>(tiles), scene.patches());

  const auto launch = [&](bool measuring, size_t groups) {
    numbers.measuring = measuring;
    size_t index = argument;
    for (const auto& [name, member] : kNumbers) kernel.set_argument(index++, numbers.*member);
    queue_->launch(kernel, {{groups, 1, 1}, variant.group_size}, "overlay");
  };
  source.ready.wait();
  try {
    upload(words_, std::as_bytes(std::span(words)));
    upload(bytes_, std::as_bytes(std::span(scene.bytes())));
    for (const auto& memory : {words_, bytes_, words_, target}) bind(memory, 0);
    queue_->with_access(used, [&] {
      if (!scene.blurs().empty()) launch(true, scene.blurs().size());
      launch(false, tiles);
    });
  } catch (...) {
    queue_->finish();  // What was enqueued still reads the scene and the source.
    throw;
  }
  queue_->finish();
}

}  // namespace clnn::gst
