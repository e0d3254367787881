#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/device/gles/context.h"

namespace clnn::gles {

// A linked compute shader.
class GlBinary final : public Binary, public std::enable_shared_from_this<GlBinary> {
 public:
  enum class Form { source, serialized };

  // Blocks.
  GlBinary(std::shared_ptr<Context> context, Form form, const std::string& text);
  ~GlBinary() override;

  // A shader has one entry point, whatever it is called.
  std::unique_ptr<Kernel> make_kernel(const std::string& entry_point) const override;
  std::string serialize() const override;

 private:
  friend class GlKernel;

  std::shared_ptr<Context> context_;
  GLuint program_ = 0;
  GLint window_start_ = -1;  // The uniform's location.
  size_t max_groups_ = 0;    // Of one dispatch.
};

// A shader with its arguments. In their order, buffers take the storage binding points from 0,
// images the texture units from 0, and numbers the words of the uniform block at binding 0.
//
// A grid with more groups than one dispatch may have runs as several windows. A shader allows that
// by adding `uniform int window_start` to the number of its group.
class GlKernel final : public Kernel {
 public:
  explicit GlKernel(std::shared_ptr<const GlBinary> binary);

  void set_argument(size_t index, const KernelArgument& value) override;

  // A task that launches it with the arguments as they are now.
  Worker::Task launch(const Grid& grid) const;

 private:
  struct Slot {
    enum class Kind { number, buffer, texture };
    Kind kind = Kind::number;
    GLuint value = 0;
  };
  struct Numbers;
  struct Bindings;

  std::shared_ptr<Numbers> numbers_;
  std::vector<Slot> slots_;
  mutable std::shared_ptr<const Bindings> bindings_;  // Null after a change.
};

}  // namespace clnn::gles
