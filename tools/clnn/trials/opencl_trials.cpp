#include <algorithm>
#include <array>

#include "clnn/sharing.hpp"
#include "engine/device/cl/status.h"
#include "tools/clnn/trials/trial.h"

namespace clnn::trials {
namespace {

using opencl::Sharing;
using OwnedMemory = std::unique_ptr<_cl_mem, decltype(&clReleaseMemObject)>;

constexpr cl_mem_flags kFilled = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;

Frame in_buffer(Sharing& sharing, const Picture& picture) {
  cl_int status = CL_SUCCESS;
  const OwnedMemory buffer(
      clCreateBuffer(sharing.parameters().context, kFilled, picture.bytes().size(),
                     const_cast<std::byte*>(picture.bytes().data()), &status),
      clReleaseMemObject);
  opencl::check("clCreateBuffer", status);
  return Picture::in(sharing.share(opencl::ClBuffer{buffer.get()}));
}

bool supports(cl_context context, const cl_image_format& wanted) {
  std::array<cl_image_format, 512> formats{};
  clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, formats.size(),
                             formats.data(), nullptr);
  return std::ranges::any_of(formats, [&](const cl_image_format& format) {
    return format.image_channel_order == wanted.image_channel_order &&
           format.image_channel_data_type == wanted.image_channel_data_type;
  });
}

Frame in_images(Sharing& sharing, const Picture& picture) {
  Frame frame = Picture::blank();
  for (const int plane : {0, 1}) {
    const cl_image_format format{plane == 0 ? cl_channel_order{CL_R} : CL_RG, CL_UNORM_INT8};
    if (!supports(sharing.parameters().context, format)) {
      throw Unavailable("the driver lacks the CL_R or CL_RG images that NV12 needs");
    }
    const cl_image_desc shape{.image_type = CL_MEM_OBJECT_IMAGE2D,
                              .image_width = static_cast<size_t>(Picture::kSize.width >> plane),
                              .image_height = static_cast<size_t>(Picture::rows(plane)),
                              .image_row_pitch = Picture::kStrideBytes};
    cl_int status = CL_SUCCESS;
    const OwnedMemory image(
        clCreateImage(sharing.parameters().context, kFilled, &format, &shape,
                      const_cast<std::byte*>(picture.plane(plane).data()), &status),
        clReleaseMemObject);
    opencl::check("clCreateImage", status);
    frame.planes.push_back({.memory = sharing.share(opencl::ClImage{image.get()})});
  }
  return frame;
}

Frame in_usm(Device& device, const Picture& picture, opencl::UsmKind kind) {
  Sharing& sharing = Sharing::of(device);
  const size_t bytes = picture.bytes().size();
  const opencl::UsmAllocation allocation = sharing.allocate_usm(kind, bytes);
  const auto queue = device.make_queue(false);
  queue->write(*allocation.memory, 0, picture.bytes());
  queue->finish();
  return Picture::in(
      sharing.share(opencl::UsmPointer{allocation.pointer, bytes}, allocation.memory));
}

}  // namespace

std::vector<Trial> opencl_trials(const std::shared_ptr<Engine>& engine) {
  const auto usm = [engine](opencl::UsmKind kind) {
    return [=](const Picture& picture) {
      return Delivery{engine, in_usm(engine->device(), picture, kind)};
    };
  };
  const auto by = [engine](Frame (*fill)(Sharing&, const Picture&)) {
    return [=](const Picture& picture) {
      return Delivery{engine, fill(Sharing::of(engine->device()), picture)};
    };
  };
  return {
      {"OpenCL images", Route::cl_image, by(in_images)},
      {"OpenCL buffer", Route::cl_buffer, by(in_buffer)},
      {"USM on the host", Route::usm, usm(opencl::UsmKind::host)},
      {"USM on the device", Route::usm, usm(opencl::UsmKind::device)},
      {"System memory", Route::host_in_place,
       [engine](const Picture& picture) { return Delivery{engine, picture.on_host()}; }},
  };
}

}  // namespace clnn::trials
