#pragma once

#include <CL/cl.h>
#include <gst/video/video.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <type_traits>
#include <vector>

#include "clnn/device.hpp"
#include "clnn/results.hpp"
#include "gst/memory/backed_memory.h"

namespace clnn::gst {

using OwnedClMem = Owned<std::remove_pointer_t<cl_mem>, clReleaseMemObject>;
using OwnedClEvent = Owned<std::remove_pointer_t<cl_event>, clReleaseEvent>;

// Throws Error for formats such as RGB and YUY2, whose pixels are no texels of OpenCL's.
ImageLayout cl_image_layout(const GstVideoInfo& info, int plane);

// An OpenCL buffer or image, the event that fills it, and its mapping to the host. Safe to use from
// any thread. Failures throw Error.
class ClStorage : public Backing {
 public:
  // Retains `object`, and holds `owner` for longer.
  ClStorage(cl_mem object, std::shared_ptr<void> owner);

  cl_mem handle() const { return object_.get(); }
  bool is_image() const { return row_bytes_ > 0; }
  // Of an image, as it is mapped.
  size_t row_bytes() const { return row_bytes_; }
  size_t size_bytes() const override { return size_bytes_; }
  // Throws Error unless this is a buffer, or an image that can hold the plane.
  void check_holds(const GstVideoInfo& info, int plane) const;

  OwnedClEvent event() const;
  void set_event(cl_event event);

  // Both block.
  std::byte* map(GstMapFlags access) override;
  void unmap() override;

 private:
  cl_command_queue queue();
  void transfer_image(bool to_host);

  std::shared_ptr<void> owner_;
  OwnedClMem object_;
  size_t row_bytes_ = 0;
  size_t size_bytes_ = 0;

  mutable std::mutex event_mutex_;
  OwnedClEvent event_;

  std::mutex map_mutex_;
  std::shared_ptr<std::remove_pointer_t<cl_command_queue>> queue_;
  std::vector<std::byte> image_copy_;
  std::byte* mapped_ = nullptr;
  int map_count_ = 0;
  bool written_ = false;
};

// Null for other kinds of memory.
ClStorage* cl_storage_of(GstMemory* memory);

// As clnn_cl_buffer_new_wrapped(), but it throws.
Ref<GstBuffer> wrap_cl_frame(const GstVideoInfo& info, std::span<const cl_mem> planes,
                             cl_event ready, const std::shared_ptr<void>& owner);

}  // namespace clnn::gst
