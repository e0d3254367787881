// Plays a MOTChallenge detection file through elements, as frames with metadata and no pixels.

#include <gst/app/app.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <sstream>

#include "benchmarks/pipeline.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"

namespace clnn::gst {
namespace {

// Rows are frame (from 1), id, x, y, width, height and score.
std::vector<std::vector<Object>> read_frames(const char* path) {
  std::ifstream file(path);
  require(file.good(), "Cannot read {}", path);
  std::vector<std::vector<Object>> frames;
  for (std::string row; std::getline(file, row);) {
    std::ranges::replace(row, ',', ' ');
    size_t frame = 0;
    float id = 0, x = 0, y = 0, width = 0, height = 0, score = 0;
    require(
        (std::istringstream(row) >> frame >> id >> x >> y >> width >> height >> score) && frame > 0,
        "This is no detection: {}", row);
    frames.resize(std::max(frames.size(), frame));
    frames[frame - 1].push_back(
        {.box = {x, y, x + width, y + height}, .label = "person", .confidence = score});
  }
  return frames;
}

void feed(const char* path, Size picture, int rate, size_t interval, const char* elements) {
  const auto pipeline = launch(
      fmt::format("appsrc name=source format=time caps=video/x-raw,format=NV12,width={},height={},"
                  "framerate={}/1 ! {} ! fakesink",
                  picture.width, picture.height, rate, elements));
  const auto source = child(pipeline.get(), "source");

  const auto frames = read_frames(path);
  for (size_t number = 0; number < frames.size(); ++number) {
    GstBuffer* buffer = gst_buffer_new();
    GST_BUFFER_PTS(buffer) = number * GST_SECOND / rate;
    if (number % interval == 0) {
      attach_objects(buffer, picture, frames[number]);
    } else {
      write_frame_results(buffer, picture, {.skipped = true});
    }
    gst_app_src_push_buffer(GST_APP_SRC(source.get()), buffer);
  }
  gst_app_src_end_of_stream(GST_APP_SRC(source.get()));

  const std::clock_t start = std::clock();
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  wait_for(pipeline.get(), GST_MESSAGE_EOS);
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  fmt::print("{}\n", seconds / static_cast<double>(frames.size()));
}

}  // namespace
}  // namespace clnn::gst

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  if (argc != 7) {
    fmt::print(stderr,
               "Usage: feed_detections FILE WIDTH HEIGHT FRAME_RATE DETECTOR_INTERVAL ELEMENTS\n"
               "Prints the CPU seconds that a frame took.\n");
    return 2;
  }
  try {
    const auto positive = [&](int index) { return std::max(std::stoi(argv[index]), 1); };
    clnn::gst::feed(argv[1], {positive(2), positive(3)}, positive(4), positive(5), argv[6]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
