#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/error.h"
#include "engine/device/cl/cl_device.h"
#include "engine/device/cl/cl_memory.h"
#include "engine/device/cl/image_copy.h"

namespace clnn::opencl {
namespace {

struct TimedLaunch {
  std::string label;
  cl::Event event;
};

std::vector<ProfilingInterval> intervals_of(const std::vector<TimedLaunch>& launches) {
  std::vector<ProfilingInterval> intervals;
  cl_ulong origin = 0;
  for (const auto& [label, event] : launches) {
    const cl_ulong start = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    if (intervals.empty()) origin = start;
    intervals.push_back(
        {label, std::chrono::nanoseconds(start - origin), std::chrono::nanoseconds(end - start)});
  }
  return intervals;
}

std::string device_failure(cl_int status) {
  return fmt::format("the device failed with {}", status_name(status));
}

// The commands between two calls of submit().
struct Submission {
  void complete(cl_int status) {
    if (const Commands ended = commands.take(); status == CL_COMPLETE) status = ended.status();
    std::vector<ProfilingInterval> profile;
    try {
      if (status == CL_COMPLETE) profile = intervals_of(launches);
    } catch (const cl::Error& error) {
      status = error.err();
    }
    launches.clear();
    if (status == CL_COMPLETE) {
      done.set(std::move(profile));
    } else {
      done.set_error(device_failure(status));
    }
  }

  Commands commands;
  std::vector<TimedLaunch> launches;
  UserEvent done;
};

// Acquires `memories`, which are in their turn and sorted by API, around `enqueue`.
void hand_over(Commands& commands, std::span<const ClMemory* const> memories,
               const std::function<void()>& enqueue) {
  if (memories.empty()) return enqueue();

  cl_command_queue queue = commands.queue();
  const HandoverCalls calls = memories.front()->handover()->calls;
  std::vector<cl_mem> objects;
  std::vector<cl_event> earlier;
  for (const ClMemory* memory : memories) {
    const Handover& handover = *memory->handover();
    if (handover.calls.acquire != calls.acquire) break;
    objects.push_back(memory->handle());
    if (handover.released() != nullptr) earlier.push_back(handover.released());
  }
  const auto count = static_cast<cl_uint>(objects.size());
  const auto release = [&] {
    cl::Event released;
    const cl_int status = calls.release(queue, count, objects.data(), 0, nullptr, &released());
    for (const ClMemory* memory : memories.first(count)) memory->handover()->released = released;
    // Another queue may wait for the release, which therefore must get under way.
    return status == CL_SUCCESS ? clFlush(queue) : status;
  };

  check("acquiring shared memory",
        calls.acquire(queue, count, objects.data(), static_cast<cl_uint>(earlier.size()),
                      earlier.empty() ? nullptr : earlier.data(), commands.next_event()));
  try {
    hand_over(commands, memories.subspan(count), enqueue);
  } catch (...) {
    release();
    throw;
  }
  check("releasing shared memory", release());
}

class ClQueue final : public Queue {
 public:
  ClQueue(cl::CommandQueue queue, QueueOptions options, std::shared_ptr<Completions> completions)
      : queue_(std::move(queue)),
        profiling_(options.profiling),
        commands_(queue_(), !options.failures_persist),
        turns_(std::move(options.turns)),
        completions_(std::move(completions)) {}

  ~ClQueue() override { clFinish(queue_()); }

  Commands& commands() { return commands_; }

  void write(const Memory& to, size_t offset_bytes, std::span<const std::byte> from) override {
    if (!from.empty()) ClMemory::of(to).write(commands_, offset_bytes, from);
  }

  void read(const Memory& from, const Rows& rows, std::byte* to) override {
    if (rows.bytes > 0 && rows.count > 0) ClMemory::of(from).read(commands_, rows, to);
  }

  void launch(const Kernel& kernel, const Grid& grid, std::string_view label) override {
    if (std::ranges::count(grid.groups, 0) > 0) return;  // An error before OpenCL 2.1.
    const bool takes_turn = turns_ && grid.walked_groups == 0;
    if (!takes_turn && !profiling_) return enqueue(kernel, grid, label, {}, commands_.next_event());
    const auto with_event = [&](std::span<const cl_event> earlier) {
      cl::Event event;
      enqueue(kernel, grid, label, earlier, &event());
      // Another queue may wait for it.
      if (takes_turn) check("clFlush", clFlush(queue_()));
      return event;
    };
    const cl::Event event = takes_turn ? turns_->take(with_event) : with_event({});
    commands_.add(event);
    if (profiling_) launches_.push_back({std::string(label), event});
  }

  void with_access(std::span<const Memory* const> memories,
                   const std::function<void()>& enqueue) override {
    std::vector<const ClMemory*> lent;
    for (const Memory* memory : memories) {
      const ClMemory& own = ClMemory::of(*memory);
      if (own.handover() != nullptr && std::ranges::count(acquired_, &own) == 0)
        lent.push_back(&own);
    }
    // Every thread locks in this order, so none deadlocks.
    std::ranges::sort(lent, {}, [](const ClMemory* memory) {
      return std::pair(reinterpret_cast<uintptr_t>(memory->handover()->calls.acquire),
                       reinterpret_cast<uintptr_t>(memory));
    });
    lent.erase(std::unique(lent.begin(), lent.end()), lent.end());
    std::vector<std::unique_lock<std::mutex>> turns;
    turns.reserve(lent.size());
    for (const ClMemory* memory : lent) turns.emplace_back(memory->handover()->turn);
    const size_t outer = acquired_.size();
    acquired_.insert(acquired_.end(), lent.begin(), lent.end());
    try {
      hand_over(commands_, lent, enqueue);
    } catch (...) {
      acquired_.resize(outer);
      throw;
    }
    acquired_.resize(outer);
  }

  Event submit() override {
    cl::Event marker;
    check("clEnqueueMarkerWithWaitList",
          clEnqueueMarkerWithWaitList(queue_(), 0, nullptr, &marker()));
    check("clFlush", clFlush(queue_()));
    const auto submission =
        std::make_shared<Submission>(Submission{commands_.take(), std::exchange(launches_, {})});
    completions_->watch(marker(), this,
                        [submission](cl_int status) { submission->complete(status); });
    return submission->done.event();
  }

  void finish() override {
    launches_.clear();
    const Commands commands = commands_.take();
    check("clFinish", clFinish(queue_()));
    const cl_int status = commands.status();
    if (status != CL_COMPLETE) throw Error(device_failure(status));
  }

 private:
  void enqueue(const Kernel& kernel, const Grid& grid, std::string_view label,
               std::span<const cl_event> earlier, cl_event* event) {
    const std::array<size_t, 3> offset{0, grid.walked_groups, 0};
    const std::array<size_t, 3> local{grid.group_size, 1, 1};
    const std::array<size_t, 3> global{grid.groups[0] * grid.group_size, grid.groups[1],
                                       grid.groups[2]};
    const cl_int status = clEnqueueNDRangeKernel(
        queue_(), static_cast<const ClKernel&>(kernel).handle(), 3,
        grid.walked_groups > 0 ? offset.data() : nullptr, global.data(), local.data(),
        static_cast<cl_uint>(earlier.size()), earlier.empty() ? nullptr : earlier.data(), event);
    if (status != CL_SUCCESS) {
      fail("cannot launch '{}' in {} x {} x {} groups of {}: {}", label, grid.groups[0],
           grid.groups[1], grid.groups[2], grid.group_size, status_name(status));
    }
  }

  cl::CommandQueue queue_;
  bool profiling_;
  Commands commands_;
  std::shared_ptr<Turns> turns_;
  std::shared_ptr<Completions> completions_;
  std::vector<TimedLaunch> launches_;
  std::vector<const ClMemory*> acquired_;  // By the calls of with_access that are under way.
};

}  // namespace

void copy_image(Queue& queue, const Memory& from, const Memory& to) {
  auto* const cl_queue = dynamic_cast<ClQueue*>(&queue);
  require(cl_queue != nullptr, "images need an OpenCL device");
  Commands& commands = cl_queue->commands();
  const ImageLayout image = (from.image() ? from : to).image().value();
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> region{static_cast<size_t>(image.width),
                                     static_cast<size_t>(image.height), 1};
  cl_mem source = ClMemory::of(from).handle();
  cl_mem target = ClMemory::of(to).handle();
  check("copying an image",
        from.image()
            ? clEnqueueCopyImageToBuffer(commands.queue(), source, target, origin.data(),
                                         region.data(), 0, 0, nullptr, commands.next_event())
            : clEnqueueCopyBufferToImage(commands.queue(), source, target, 0, origin.data(),
                                         region.data(), 0, nullptr, commands.next_event()));
}

std::unique_ptr<Queue> make_cl_queue(cl::CommandQueue queue, QueueOptions options,
                                     std::shared_ptr<Completions> completions) {
  return std::make_unique<ClQueue>(std::move(queue), std::move(options), std::move(completions));
}

}  // namespace clnn::opencl
