#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clnn/engine.hpp"
#include "engine/base/data_type.h"
#include "engine/device/target.h"

namespace clnn {

struct KernelParameter {
  enum class Kind { integer, real, input, output, image };
  Kind kind = Kind::integer;
  std::string name;
  // A tensor is two arguments: NAME_data, its buffer, and NAME_offset, its first element. So is
  // an image, whose NAME_offset is the channel to read.
  DataType type = DataType::f32;
};

struct SharedArray {
  std::string type;
  std::string name;
  int64_t size = 0;
};

// A kernel apart from its language. Its first argument is always the number of samples.
struct KernelSource {
  Dialect dialect = Dialect::opencl_c;
  int width = 1;          // Floats in a VALUE.
  std::string constants;  // Definitions that the prelude needs.
  bool inline_ptx = false;
  bool has_levels = false;  // Whether it loads or stores quantised values.
  // Whether the scalar arguments, offsets too, are one structure after the buffers.
  bool packs_scalars = false;
  bool joins_constants = false;  // Whether they share one buffer, whatever their types.
  bool walks_groups = false;     // See Grid::walked_groups.
  std::vector<KernelParameter> parameters;
  std::vector<SharedArray> shared_arrays;
  std::string generated;           // Accessors and epilogues, in the dialect.
  std::vector<std::string> files;  // Under kernels/. The last holds the entry point,
  std::string application_text;    // unless this does.
};

inline bool is_portable(const KernelSource& source) {
  return source.files.back().starts_with("portable/");
}

constexpr const char* kEntryPoint = "run";

// The text of a file under kernels/.
std::string_view kernel_file(std::string_view name);

// A kernel as its device's compiler takes it.
struct KernelText {
  std::string source;
  std::string options;

  std::shared_ptr<Binary> build(CompileContext& context) const {
    return context.build(source, options);
  }
  bool operator<(const KernelText& other) const { return source < other.source; }
};

// GLSL is only for the kernels of kernels/portable and kernels/gpu.
KernelText text_of(const KernelSource& source);

}  // namespace clnn
