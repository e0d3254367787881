// Times what a frame's results cost: as metadata, and drawn by cloverlay. Prints the processor time
// for one frame, in microseconds. Run it in `meson devenv`.

#include <fmt/core.h>
#include <gst/app/app.h>

#include <ctime>

#include "benchmarks/pipeline.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"

namespace {

using namespace clnn;
using namespace clnn::gst;

constexpr Size kPicture{1920, 1080};

std::vector<Object> crowd(int count) {
  std::vector<Object> objects(count);
  for (int i = 0; i < count; ++i) {
    const auto x = static_cast<float>(i * 173 % 1780);
    const auto y = static_cast<float>(40 + i * 311 % 740);
    objects[i] = {
        .box = {x, y, x + 120, y + 280}, .label = "person", .label_id = 0, .confidence = 0.8F};
  }
  return objects;
}

template <typename Work>
double microseconds_each(int rounds, Work work) {
  work();
  const std::clock_t start = std::clock();
  for (int i = 0; i < rounds; ++i) work();
  return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / rounds;
}

// What a detector, a tracker and a publisher do between them.
double metadata_cost(int count) {
  const std::vector<Object> found = crowd(count);
  return microseconds_each(100'000 / count, [&] {
    const auto buffer = adopt(gst_buffer_new());
    attach_objects(buffer.get(), kPicture, found);
    std::vector<Object> objects = read_objects(buffer.get(), kPicture);
    for (Object& object : objects) object.track_id = object.region_id + 1;
    update_objects(buffer.get(), kPicture, objects);
    read_objects(buffer.get(), kPicture);
    read_frame_results(buffer.get(), kPicture);
  });
}

double overlay_cost(const std::string& elements, const std::vector<Object>& objects,
                    const FrameResults& results = {}) {
  const std::string description = fmt::format(
      "appsrc name=in caps=video/x-raw,format=NV12,width={},height={} ! {} ! "
      "appsink name=out sync=false enable-last-sample=false",
      kPicture.width, kPicture.height, elements);
  std::vector<uint8_t> pixels(kPicture.width * kPicture.height * 3 / 2, 128);
  const auto pipeline = launch(description);
  const auto in = child(pipeline.get(), "in");
  const auto out = child(pipeline.get(), "out");
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  return microseconds_each(40, [&] {
    GstBuffer* buffer = gst_buffer_new_wrapped_full({}, pixels.data(), pixels.size(), 0,
                                                    pixels.size(), nullptr, nullptr);
    attach_objects(buffer, kPicture, objects);
    write_frame_results(buffer, kPicture, results);
    gst_app_src_push_buffer(GST_APP_SRC(in.get()), buffer);
    adopt(gst_app_sink_pull_sample(GST_APP_SINK(out.get())));
  });
}

Mask stripes(const Box& area, int side) {
  std::vector<uint8_t> cells(static_cast<size_t>(side) * side);
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = i % side * 4 / side % 2;
  return {area, {side, side}, std::make_shared<const std::vector<uint8_t>>(std::move(cells))};
}

}  // namespace

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  for (const int count : {20, 200, 2000}) {
    fmt::print("metadata, {} objects: {:.0f}\n", count, metadata_cost(count));
  }
  const std::vector<Object> boxes = crowd(20);
  std::vector<Object> masked = boxes;
  for (Object& object : masked) object.mask = stripes(object.box, 32);
  const FrameResults classes{
      .findings = {.segmentations = {{.classes = stripes({0, 0, 1920, 1080}, 257)}}}};
  for (const std::string overlay : {"cloverlay", "clupload ! cloverlay"}) {
    fmt::print("{}, nothing: {:.0f}\n", overlay, overlay_cost(overlay, {}));
    fmt::print("{}, 20 boxes: {:.0f}\n", overlay, overlay_cost(overlay, boxes));
    fmt::print("{}, 20 masks: {:.0f}\n", overlay, overlay_cost(overlay, masked));
    fmt::print("{}, 20 blurs: {:.0f}\n", overlay, overlay_cost(overlay + " blur-labels=*", boxes));
    fmt::print("{}, frame mask: {:.0f}\n", overlay, overlay_cost(overlay, {}, classes));
  }
}
