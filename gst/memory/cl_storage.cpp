#include "gst/memory/cl_storage.h"

#include <array>
#include <map>

#include "engine/base/error.h"
#include "engine/device/cl/status.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

using opencl::check;
using SharedQueue = std::shared_ptr<std::remove_pointer_t<cl_command_queue>>;

template <typename T>
T memory_info(cl_mem object, cl_mem_info name) {
  T value{};
  check("clGetMemObjectInfo", clGetMemObjectInfo(object, name, sizeof(T), &value, nullptr));
  return value;
}

template <typename T = size_t>
T image_info(cl_mem image, cl_image_info name) {
  T value{};
  check("clGetImageInfo", clGetImageInfo(image, name, sizeof(T), &value, nullptr));
  return value;
}

// One queue for the mappings of a context, apart from those where kernels would hold them up.
SharedQueue mapping_queue(cl_context context) {
  static std::mutex mutex;
  static std::map<cl_context, SharedQueue::weak_type> queues;
  const std::lock_guard lock(mutex);
  std::erase_if(queues, [](const auto& entry) { return entry.second.expired(); });
  if (SharedQueue queue = queues[context].lock()) return queue;

  size_t bytes = 0;
  check("clGetContextInfo", clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, nullptr, &bytes));
  std::vector<cl_device_id> devices(bytes / sizeof(cl_device_id));
  check("clGetContextInfo",
        clGetContextInfo(context, CL_CONTEXT_DEVICES, bytes, devices.data(), nullptr));
  cl_int status = CL_SUCCESS;
  cl_command_queue created = clCreateCommandQueue(context, devices.at(0), 0, &status);
  check("clCreateCommandQueue", status);
  SharedQueue queue(created, clReleaseCommandQueue);
  queues[context] = queue;
  return queue;
}

void wait_for(cl_event event) { check("clWaitForEvents", clWaitForEvents(1, &event)); }

OwnedClEvent retained(cl_event event) {
  if (event) clRetainEvent(event);
  return OwnedClEvent(event);
}

}  // namespace

ImageLayout cl_image_layout(const GstVideoInfo& info, int plane) {
  const std::optional<ImageLayout> layout = plane_as_image(info, plane);
  if (layout && layout->channels != 3) return *layout;
  fail("{} cannot be held in OpenCL images. Use a buffer, or NV12, I420 or RGBA.",
       GST_VIDEO_INFO_NAME(&info));
}

ClStorage::ClStorage(cl_mem object, std::shared_ptr<void> owner) : owner_(std::move(owner)) {
  check("clRetainMemObject", clRetainMemObject(object));
  object_.reset(object);
  const auto type = memory_info<cl_mem_object_type>(object, CL_MEM_TYPE);
  if (type == CL_MEM_OBJECT_BUFFER) {
    size_bytes_ = memory_info<size_t>(object, CL_MEM_SIZE);
    return;
  }
  require(type == CL_MEM_OBJECT_IMAGE2D, "The cl_mem is neither a buffer nor a 2D image");
  row_bytes_ = GST_ROUND_UP_4(image_info(object, CL_IMAGE_WIDTH) *
                              image_info(object, CL_IMAGE_ELEMENT_SIZE));
  size_bytes_ = row_bytes_ * image_info(object, CL_IMAGE_HEIGHT);
}

void ClStorage::check_holds(const GstVideoInfo& info, int plane) const {
  if (!is_image()) return;
  const ImageLayout needed = cl_image_layout(info, plane);
  const size_t width = image_info(handle(), CL_IMAGE_WIDTH);
  const size_t height = image_info(handle(), CL_IMAGE_HEIGHT);
  const size_t texel_bytes = image_info(handle(), CL_IMAGE_ELEMENT_SIZE);
  require(std::cmp_greater_equal(width, needed.width) &&
              std::cmp_greater_equal(height, needed.height) &&
              std::cmp_equal(texel_bytes, needed.texel_bytes()),
          "Plane {} of {} needs an image of {}x{} texels of {} bytes, but has {}x{} of {}", plane,
          GST_VIDEO_INFO_NAME(&info), needed.width, needed.height, needed.texel_bytes(), width,
          height, texel_bytes);
}

OwnedClEvent ClStorage::event() const {
  const std::lock_guard lock(event_mutex_);
  return retained(event_.get());
}

void ClStorage::set_event(cl_event event) {
  const std::lock_guard lock(event_mutex_);
  event_ = retained(event);
}

cl_command_queue ClStorage::queue() {
  if (!queue_) queue_ = mapping_queue(memory_info<cl_context>(handle(), CL_MEM_CONTEXT));
  return queue_.get();
}

// A mapped image has a row pitch of the driver's choice, which the frame's metadata cannot know.
void ClStorage::transfer_image(bool to_host) {
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> region{image_info(handle(), CL_IMAGE_WIDTH), size_bytes_ / row_bytes_,
                                     1};
  if (to_host) {
    check("clEnqueueReadImage",
          clEnqueueReadImage(queue(), handle(), CL_TRUE, origin.data(), region.data(), row_bytes_,
                             0, image_copy_.data(), 0, nullptr, nullptr));
  } else {
    check("clEnqueueWriteImage",
          clEnqueueWriteImage(queue(), handle(), CL_TRUE, origin.data(), region.data(), row_bytes_,
                              0, image_copy_.data(), 0, nullptr, nullptr));
  }
}

std::byte* ClStorage::map(GstMapFlags access) {
  if (const OwnedClEvent ready = event()) wait_for(ready.get());
  const std::lock_guard lock(map_mutex_);
  if (map_count_ == 0) {  // GStreamer lets no nested mapping ask for more than the first.
    written_ = access & GST_MAP_WRITE;
    if (is_image()) {
      image_copy_.resize(size_bytes_);
      if (access & GST_MAP_READ) transfer_image(true);
      mapped_ = image_copy_.data();
    } else {
      cl_int status = CL_SUCCESS;
      mapped_ = static_cast<std::byte*>(clEnqueueMapBuffer(
          queue(), handle(), CL_TRUE, CL_MAP_READ | (written_ ? CL_MAP_WRITE : 0), 0, size_bytes_,
          0, nullptr, nullptr, &status));
      check("clEnqueueMapBuffer", status);
    }
  }
  ++map_count_;
  return mapped_;
}

void ClStorage::unmap() {
  const std::lock_guard lock(map_mutex_);
  if (--map_count_ > 0) return;
  if (!is_image()) {
    check("clEnqueueUnmapMemObject",
          clEnqueueUnmapMemObject(queue(), handle(), mapped_, 0, nullptr, nullptr));
  } else if (written_) {
    transfer_image(false);
  }
  cl_event marker = nullptr;  // Only after it do other queues see the pixels.
  check("clEnqueueMarkerWithWaitList", clEnqueueMarkerWithWaitList(queue(), 0, nullptr, &marker));
  wait_for(OwnedClEvent(marker).get());
}

}  // namespace clnn::gst
