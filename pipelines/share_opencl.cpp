// An application that has pictures in its own OpenCL images, and detects objects in them without a
// copy. The elements work in its context and on its queue.
//
// Usage: meson devenv -C build -w . build/pipelines/share_opencl MODEL PICTURE.png

#include <cairo.h>
#include <gst/app/gstappsrc.h>

#include <CL/opencl.hpp>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "gst/memory/cl_memory.h"

namespace {

template <typename T, typename Free>
auto own(T* pointer, Free free) {
  return std::unique_ptr<T, Free>(pointer, free);
}

void check(GError* error) {
  if (error) throw std::runtime_error(own(error, g_error_free)->message);
}

void stop(GstElement* pipeline) {
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(pipeline);
}

// A GPU if there is one.
cl::Device choose_device() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  cl::Device chosen;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (!chosen() || device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_GPU) chosen = device;
    }
  }
  return chosen;
}

// Stands for the application's own kernels: it enqueues work that fills an image, and does not
// wait.
GstSample* make_frame(const cl::Context& context, const cl::CommandQueue& queue,
                      cairo_surface_t* picture) {
  const size_t width = cairo_image_surface_get_width(picture);
  const size_t height = cairo_image_surface_get_height(picture);
  const cl::Image2D image(context, CL_MEM_READ_ONLY, {CL_BGRA, CL_UNORM_INT8}, width, height);
  cl::Event filled;
  queue.enqueueWriteImage(image, CL_FALSE, {0, 0, 0}, {width, height, 1},
                          cairo_image_surface_get_stride(picture), 0,
                          cairo_image_surface_get_data(picture), nullptr, &filled);

  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_BGRx, width, height);
  GError* error = nullptr;
  const auto buffer =
      own(clnn_cl_buffer_new_wrapped(&info, &image(), 1, filled(), nullptr, nullptr, &error),
          gst_buffer_unref);
  check(error);
  const auto caps = own(gst_video_info_to_caps(&info), gst_caps_unref);
  gst_caps_set_features(caps.get(), 0, gst_caps_features_from_string(CLNN_CAPS_FEATURE_CL_MEMORY));
  return gst_sample_new(buffer.get(), caps.get(), nullptr, nullptr);
}

void detect(const char* model, const char* png) {
  const auto picture = own(cairo_image_surface_create_from_png(png), cairo_surface_destroy);
  if (cairo_surface_status(picture.get()) != CAIRO_STATUS_SUCCESS ||
      cairo_image_surface_get_stride(picture.get()) !=
          4 * cairo_image_surface_get_width(picture.get())) {
    throw std::runtime_error(std::string(png) + " is not a readable 8-bit PNG file");
  }
  const cl::Context context(choose_device());
  const cl::CommandQueue queue(context);

  GError* error = nullptr;
  const auto pipeline =
      own(gst_parse_launch("appsrc name=source format=time ! cldetect name=detect "
                           "zero-copy=require ! clpublish ! fakesink",
                           &error),
          stop);
  check(error);
  const auto element = [&](const char* name) {
    return own(gst_bin_get_by_name(GST_BIN(pipeline.get()), name), gst_object_unref);
  };
  g_object_set(element("detect").get(), "model", model, nullptr);
  const auto shared = own(clnn_gst_context_new(context(), 0, queue(), &error), gst_context_unref);
  check(error);
  gst_element_set_context(pipeline.get(), shared.get());
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);

  const auto source = element("source");
  gst_app_src_push_sample(GST_APP_SRC(source.get()),
                          own(make_frame(context, queue, picture.get()), gst_sample_unref).get());
  gst_app_src_end_of_stream(GST_APP_SRC(source.get()));

  const auto bus = own(gst_element_get_bus(pipeline.get()), gst_object_unref);
  const auto end =
      own(gst_bus_timed_pop_filtered(bus.get(), GST_CLOCK_TIME_NONE,
                                     GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)),
          gst_message_unref);
  queue.finish();  // The picture's bytes are about to go.
  if (end->type == GST_MESSAGE_ERROR) gst_message_parse_error(end.get(), &error, nullptr);
  check(error);
}

}  // namespace

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  if (argc != 3) {
    std::fputs("Usage: share_opencl MODEL PICTURE.png\n", stderr);
    return 2;
  }
  try {
    detect(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "share_opencl: %s\n", error.what());
    return 1;
  }
}
