#include "engine/device/gles/gl_queue.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "engine/device/gles/gl_kernel.h"
#include "engine/device/gles/gl_memory.h"

namespace clnn::gles {
namespace {

using Clock = std::chrono::steady_clock;

// GLES reads a buffer only by mapping it, which waits for the device. So a read is a copy into one
// of these, in its turn, and a mapping after the fence.
struct Staging {
  GLuint name = 0;
  size_t size_bytes = 0;
};

struct Readback {
  Staging staging;
  std::span<std::byte> to;
};

// The commands between two calls of submit(), and what comes of them.
struct Submission {
  template <typename Work>
  void attempt(Work work) {
    try {
      if (!error) work();
    } catch (const Error& failure) {
      error = failure.what();
    }
  }

  std::vector<Worker::Task> commands;
  std::vector<Readback> readbacks;
  std::vector<ProfilingInterval> profile;
  Clock::time_point first_launch;
  std::optional<std::string> error;
};

void check_range(const GlMemory& memory, size_t offset_bytes, size_t bytes) {
  require(!memory.image(), "GLES textures are only for kernels to read");
  require(offset_bytes <= memory.size_bytes() && bytes <= memory.size_bytes() - offset_bytes,
          "{} bytes from {} do not fit a buffer of {}", bytes, offset_bytes, memory.size_bytes());
}

class GlQueue final : public Queue {
 public:
  GlQueue(std::shared_ptr<Context> context, bool profiling)
      : context_(std::move(context)), profiling_(profiling) {}

  ~GlQueue() override {
    wait_for_all();
    context_->post([spare = std::move(spare_)] {
      for (const Staging& staging : spare) glDeleteBuffers(1, &staging.name);
    });
  }

  void write(const Memory& to, size_t offset_bytes, std::span<const std::byte> from) override {
    const GlMemory& target = GlMemory::of(to, *context_);
    check_range(target, offset_bytes, from.size());
    next_->commands.emplace_back([=, name = target.name()] {
      glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
      glBindBuffer(GL_COPY_WRITE_BUFFER, name);
      glBufferSubData(GL_COPY_WRITE_BUFFER, static_cast<GLintptr>(offset_bytes), std::ssize(from),
                      from.data());
    });
  }

  void read(const Memory& from, const Rows& rows, std::byte* to) override {
    if (rows.bytes == 0 || rows.count == 0) return;
    const GlMemory& source = GlMemory::of(from, *context_);
    check_range(source, rows.offset_bytes, (rows.count - 1) * rows.stride_bytes + rows.bytes);
    next_->commands.emplace_back([=, this, name = source.name(), submission = next_.get()] {
      const std::span bytes(to, rows.count * rows.bytes);
      submission->readbacks.push_back({bind_staging(bytes.size()), bytes});
      glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
      glBindBuffer(GL_COPY_READ_BUFFER, name);
      const size_t run = rows.stride_bytes == rows.bytes ? bytes.size() : rows.bytes;
      for (size_t row = 0; row < bytes.size() / run; ++row) {
        glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
                            static_cast<GLintptr>(rows.offset_bytes + row * rows.stride_bytes),
                            static_cast<GLintptr>(row * run), static_cast<GLsizeiptr>(run));
      }
    });
  }

  void launch(const Kernel& kernel, const Grid& grid, std::string_view label) override {
    if (std::ranges::count(grid.groups, 0) > 0) return;
    Worker::Task task =
        with_context(label, [&] { return static_cast<const GlKernel&>(kernel).launch(grid); });
    if (!profiling_) return next_->commands.push_back(std::move(task));
    next_->commands.emplace_back([task, name = std::string(label), submission = next_.get()] {
      glFinish();
      const Clock::time_point start = Clock::now();
      task();
      glFinish();
      if (submission->profile.empty()) submission->first_launch = start;
      submission->profile.push_back({name, start - submission->first_launch, Clock::now() - start});
    });
  }

  Event submit() override {
    const auto done = std::make_shared<UserEvent>();
    send([context = context_.get(), done](const std::shared_ptr<Submission>& ended) {
      context->notify([done, ended] {
        ended->error ? done->set_error(*ended->error) : done->set(std::move(ended->profile));
      });
    });
    return done->event();
  }

  void finish() override {
    if (const std::optional<std::string> error = wait_for_all()) throw Error(*error);
  }

 private:
  using Ending = std::function<void(const std::shared_ptr<Submission>&)>;

  // It does not pass through the handlers' thread, so a handler may call it.
  std::optional<std::string> wait_for_all() {
    const auto error = std::make_shared<std::promise<std::optional<std::string>>>();
    auto result = error->get_future();
    send([error](const std::shared_ptr<Submission>& ended) { error->set_value(ended->error); });
    return result.get();
  }

  void send(Ending ending) {
    context_->post([this, submission = std::exchange(next_, std::make_shared<Submission>()),
                    ending = std::move(ending)] {
      for (const Worker::Task& command : std::exchange(submission->commands, {})) command();
      submission->attempt([] { check("running kernels"); });
      context_->after_fence([this, submission, ending](bool passed) {
        submission->attempt([&] { require(passed, "the device was lost while running kernels"); });
        for (const Readback& readback : submission->readbacks) {
          submission->attempt([&] { deliver(readback); });
          spare_.push_back(readback.staging);
        }
        ending(submission);
      });
    });
  }

  // The rest is for the context's thread.

  Staging bind_staging(size_t bytes) {
    Staging staging;
    if (spare_.empty()) {
      glGenBuffers(1, &staging.name);
    } else {
      staging = spare_.back();
      spare_.pop_back();
    }
    glBindBuffer(GL_COPY_WRITE_BUFFER, staging.name);
    if (staging.size_bytes < bytes) {
      glBufferData(GL_COPY_WRITE_BUFFER, static_cast<GLsizeiptr>(bytes), nullptr, GL_STREAM_READ);
      staging.size_bytes = bytes;
    }
    return staging;
  }

  static void deliver(const Readback& readback) {
    glBindBuffer(GL_COPY_READ_BUFFER, readback.staging.name);
    const void* bytes =
        glMapBufferRange(GL_COPY_READ_BUFFER, 0, std::ssize(readback.to), GL_MAP_READ_BIT);
    check("reading results");
    require(bytes != nullptr, "the device's results cannot be mapped");
    std::memcpy(readback.to.data(), bytes, readback.to.size());
    glUnmapBuffer(GL_COPY_READ_BUFFER);
  }

  std::shared_ptr<Context> context_;
  bool profiling_;
  std::shared_ptr<Submission> next_ = std::make_shared<Submission>();
  std::vector<Staging> spare_;
};

}  // namespace

std::unique_ptr<Queue> make_gl_queue(std::shared_ptr<Context> context, bool profiling) {
  return std::make_unique<GlQueue>(std::move(context), profiling);
}

}  // namespace clnn::gles
