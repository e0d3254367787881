#include <array>
#include <chrono>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/device/cl/cl_device.h"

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

// The commands between two calls of submit().
struct Submission {
  void complete(cl_int status) {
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
      done.set_error(fmt::format("the device failed with {}", status_name(status)));
    }
  }

  UserEvent done;
  std::vector<TimedLaunch> launches;
};

cl_mem handle_of(const Memory& memory) { return static_cast<const ClMemory&>(memory).handle(); }

class ClQueue final : public Queue {
 public:
  ClQueue(cl::CommandQueue queue, bool profiling, std::shared_ptr<Completions> completions)
      : queue_(std::move(queue)), profiling_(profiling), completions_(std::move(completions)) {}

  ~ClQueue() override { clFinish(queue_()); }

  void write(const Memory& to, size_t offset_bytes, std::span<const std::byte> from) override {
    if (from.empty()) return;
    check("clEnqueueWriteBuffer",
          clEnqueueWriteBuffer(queue_(), handle_of(to), CL_FALSE, offset_bytes, from.size(),
                               from.data(), 0, nullptr, nullptr));
  }

  void read(const Memory& from, const Rows& rows, std::byte* to) override {
    if (rows.bytes == 0 || rows.count == 0) return;
    if (rows.count == 1 || rows.stride_bytes == rows.bytes) {
      check("clEnqueueReadBuffer",
            clEnqueueReadBuffer(queue_(), handle_of(from), CL_FALSE, rows.offset_bytes,
                                rows.bytes * rows.count, to, 0, nullptr, nullptr));
      return;
    }
    require(rows.stride_bytes > rows.bytes, "rows of {} bytes cannot lie {} bytes apart",
            rows.bytes, rows.stride_bytes);
    const std::array<size_t, 3> origin{rows.offset_bytes % rows.stride_bytes,
                                       rows.offset_bytes / rows.stride_bytes, 0};
    const std::array<size_t, 3> host_origin{0, 0, 0};
    const std::array<size_t, 3> region{rows.bytes, rows.count, 1};
    check("clEnqueueReadBufferRect",
          clEnqueueReadBufferRect(queue_(), handle_of(from), CL_FALSE, origin.data(),
                                  host_origin.data(), region.data(), rows.stride_bytes, 0,
                                  rows.bytes, 0, to, 0, nullptr, nullptr));
  }

  void launch(const Kernel& kernel, const Grid& grid, std::string_view label) override {
    const std::array<size_t, 3> local{grid.group_size, 1, 1};
    const std::array<size_t, 3> global{grid.groups[0] * grid.group_size, grid.groups[1],
                                       grid.groups[2]};
    if (global[0] == 0 || global[1] == 0 || global[2] == 0) return;  // An error before OpenCL 2.1.
    cl_event event = nullptr;
    const cl_int status = clEnqueueNDRangeKernel(
        queue_(), static_cast<const ClKernel&>(kernel).handle(), 3, nullptr, global.data(),
        local.data(), 0, nullptr, profiling_ ? &event : nullptr);
    if (status != CL_SUCCESS) {
      fail("cannot launch '{}' in {} x {} x {} groups of {}: {}", label, grid.groups[0],
           grid.groups[1], grid.groups[2], grid.group_size, status_name(status));
    }
    if (profiling_) launches_.push_back({std::string(label), cl::Event(event)});
  }

  Event submit() override {
    cl::Event marker;
    check("clEnqueueMarkerWithWaitList",
          clEnqueueMarkerWithWaitList(queue_(), 0, nullptr, &marker()));
    check("clFlush", clFlush(queue_()));
    const auto submission = std::make_shared<Submission>();
    submission->launches.swap(launches_);
    completions_->watch(marker(), this,
                        [submission](cl_int status) { submission->complete(status); });
    return submission->done.event();
  }

  void finish() override {
    launches_.clear();
    check("clFinish", clFinish(queue_()));
  }

 private:
  cl::CommandQueue queue_;
  bool profiling_;
  std::shared_ptr<Completions> completions_;
  std::vector<TimedLaunch> launches_;
};

}  // namespace

std::unique_ptr<Queue> make_cl_queue(cl::CommandQueue queue, bool profiling,
                                     std::shared_ptr<Completions> completions) {
  return std::make_unique<ClQueue>(std::move(queue), profiling, std::move(completions));
}

}  // namespace clnn::opencl
