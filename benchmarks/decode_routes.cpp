// Frames a second of decoding and detection, with frames left on the GPU and with frames that pass
// through system memory.

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <string>

#include "benchmarks/pipeline.h"

namespace clnn::gst {
namespace {

constexpr const char* usage =
    "Usage: decode_routes MODEL H264_VIDEO [STREAMS=1] [DECODER=nvh264dec]";

struct Setup {
  std::string model;
  std::string video;
  int streams = 1;
  std::string decoder;
};

Owned<GstElement, stop> make_pipeline(const Setup& setup, const char* zero_copy) {
  std::string description;
  for (int i = 0; i < setup.streams; ++i) {
    description += fmt::format(R"(filesrc location="{}" ! parsebin ! h264parse ! {} ! )"
                               R"(cldetect name=d{} model="{}" zero-copy={} ! fakesink )",
                               setup.video, setup.decoder, i, setup.model, zero_copy);
  }
  return launch(description);
}

void run_until(GstElement* pipeline, GstState state, GstMessageType end) {
  gst_element_set_state(pipeline, state);
  wait_for(pipeline, end);
}

OwnedStructure statistics(GstElement* pipeline, int stream) {
  GstStructure* stats = nullptr;
  g_object_get(child(pipeline, fmt::format("d{}", stream)).get(), "stats", &stats, nullptr);
  return OwnedStructure(stats);
}

void measure(const Setup& setup, const char* zero_copy) {
  const auto pipeline = make_pipeline(setup, zero_copy);
  const auto total = [&](const char* name) {
    double sum = 0;
    for (int i = 0; i < setup.streams; ++i) {
      guint64 count = 0;
      gst_structure_get_uint64(statistics(pipeline.get(), i).get(), name, &count);
      sum += static_cast<double>(count);
    }
    return sum;
  };
  // Neither building the model nor the frames that were taken in by then are timed.
  run_until(pipeline.get(), GST_STATE_PAUSED, GST_MESSAGE_ASYNC_DONE);
  g_usleep(G_USEC_PER_SEC / 2);
  const double prerolled = total("frames");
  const auto start = std::chrono::steady_clock::now();
  run_until(pipeline.get(), GST_STATE_PLAYING, GST_MESSAGE_EOS);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  const double frames = total("frames");
  fmt::print("{:<9} {:>7} {:>7} {:>9.0f} {:>22.0f}  {}\n", zero_copy, setup.streams, frames,
             (frames - prerolled) / time.count(), total("host-copy-bytes") / frames,
             gst_structure_get_string(statistics(pipeline.get(), 0).get(), "device"));
}

}  // namespace
}  // namespace clnn::gst

int main(int argc, char** argv) {
  using namespace clnn::gst;
  gst_init(&argc, &argv);
  const int streams = argc > 3 ? std::atoi(argv[3]) : 1;
  if (argc < 3 || argc > 5 || streams < 1) {
    fmt::print(stderr, "{}\n", usage);
    return 2;
  }
  register_linked_elements();
  const Setup setup{argv[1], argv[2], streams, argc > 4 ? argv[4] : "nvh264dec"};
  fmt::print("zero-copy streams  frames  frames/s  copied bytes a frame  device\n");
  int status = 0;
  for (const char* zero_copy : {"require", "off"}) {
    try {
      measure(setup, zero_copy);
    } catch (const std::exception& error) {
      fmt::print(stderr, "zero-copy={}: {}\n", zero_copy, error.what());
      status = 1;
    }
  }
  return status;
}
