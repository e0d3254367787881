#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "clnn/device.hpp"
#include "engine/dispatch/kernel_source.h"
#include "engine/passes/tensor_view.h"

namespace clnn {

struct StorageArgument {
  int storage = 0;
  int64_t offset = 0;
};

using ConstantArgument = std::vector<std::byte>;
using Argument = std::variant<int32_t, float, StorageArgument, ConstantArgument>;

// A kernel with its arguments, one for each of the source's parameters.
struct Dispatch {
  KernelSource source;
  std::vector<Argument> arguments;
  std::function<Grid(int samples)> grid;
  // How far past a tensor's end it may read. At the edges of a picture it tests its bounds.
  size_t border_bytes = 0;
};

// A view whose position LOCATE works out, as NAME_at.
struct Located {
  std::string name;
  TensorView view;
};

// Describes a kernel from kernels/, so that names, not positions, tie host to device. What is
// define()d makes a new binary; pass what differs between layers as arguments.
class KernelBuilder {
 public:
  // A VALUE holds `width` floats.
  KernelBuilder(const Target& target, std::string file, int width);

  const Target& target() const { return target_; }
  int width() const { return width_; }
  size_t argument_count() const { return dispatch_.arguments.size(); }

  void include(std::string file);
  void application_text(std::string text);  // In place of a last file with the entry point.
  void define(std::string_view name, int64_t value);
  void define_text(std::string_view name, std::string_view text);
  void generate(std::string_view code) { dispatch_.source.generated += code; }
  void shared_array(std::string type, std::string name, int64_t size);

  void integer(std::string name, int64_t value);
  void real(std::string name, float value);
  // An integer, with over_NAME(x) and modulo_NAME(x) that need no division.
  void divisor(const std::string& name, int64_t value);

  // Each gives load_NAME(at), load_vector_NAME(at) and the like, which convert to and from floats.
  void input(const std::string& name, const TensorView& view);
  void output(const std::string& name, const TensorView& view);
  void constant(const std::string& name, const HostTensor& tensor, DataType type);
  void constant(const std::string& name, ConstantArgument bytes, DataType type);
  // Gives load_NAME(at), as load_texel. Whoever launches the kernel sets the argument.
  void image(const std::string& name);

  // LOCATE(n) finds element n of `shape`, in row-major order and through all samples, in each view.
  void locate(const Shape& shape, std::vector<Located> views);

  // The ways to end: by prelude/items.h, as a CPU's work-items that GROUP_ID alone tells apart, or
  // with a grid of the kernel's own.
  Dispatch over_items(int64_t outer_count, int64_t inner_count);
  Dispatch over_chunks(std::function<int64_t(int samples)> chunks);
  Dispatch finish(int group_size, std::function<int64_t(int samples)> groups);

 private:
  void tensor(KernelParameter parameter, Argument argument);
  void quantized_tensor(KernelParameter::Kind kind, const std::string& name,
                        const TensorView& view);

  const Target& target_;
  int width_;
  Dispatch dispatch_;
};

// The widest VALUE that suits rows of `channels` on the device.
int vector_width(const Target& target, int64_t channels);
// The group size for kernels that have no need of a particular one.
int default_group_size(const Target& target);
// How many of `count` pieces of a sample one CPU work-item takes, if each has `elements`.
int64_t cpu_chunk(const Target& target, int64_t count, int64_t elements);

bool reads_vectors(const Target& target, const TensorView& view, size_t axis, int width);
// How many elements along the axis whole vectors may cover; 0 if they cannot be stored at all.
int64_t writable_extent(const Target& target, const TensorView& view, size_t axis, int width);

// Drops axes of extent 1, and joins neighbours that every view steps through evenly. The views'
// shapes and strides are changed alike.
void collapse_axes(Shape& shape, std::vector<Located>& views);

}  // namespace clnn
