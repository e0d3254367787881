// Prints what a pipeline finds in each frame. The pipeline ends in `appsink name=results`:
//   read_metadata "filesrc location=a.mp4 ! decodebin ! cldetect model=m.onnx
//                  ! appsink name=results"
// Build: c++ -std=c++20 read_metadata.cpp $(pkg-config --cflags --libs clnn-gst gstreamer-app-1.0)

#include <gst/app/app.h>
#include <gst/meta/frame_results.h>
#include <gst/meta/objects.h>

#include <iostream>

namespace {

void print_results(GstSample* sample, int frame) {
  clnn::Size picture;
  gst_structure_get(gst_caps_get_structure(gst_sample_get_caps(sample), 0),  //
                    "width", G_TYPE_INT, &picture.width,                     //
                    "height", G_TYPE_INT, &picture.height, nullptr);
  GstBuffer* buffer = gst_sample_get_buffer(sample);

  for (const auto& object : clnn::gst::read_objects(buffer, picture)) {
    const clnn::Rect box = clnn::gst::whole_pixels(object.box);
    std::cout << "frame " << frame << ": " << object.label << " at " << box.x << ',' << box.y << ' '
              << box.width << 'x' << box.height;
    if (object.track_id) std::cout << ", track " << *object.track_id;
    if (!object.keypoints.empty()) std::cout << ", " << object.keypoints.size() << " keypoints";
    std::cout << '\n';
  }
  for (const auto& zone : clnn::gst::read_frame_results(buffer, picture).zones) {
    if (zone.kind != clnn::gst::ZoneState::Kind::zone) continue;
    std::cout << "frame " << frame << ": " << zone.inside << " in " << zone.id << '\n';
  }
}

int report(const char* cause) {
  std::cerr << cause << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  if (argc != 2) return report("Usage: read_metadata PIPELINE");
  GError* error = nullptr;
  GstElement* pipeline = gst_parse_launch(argv[1], &error);
  if (error) return report(error->message);
  GstElement* sink = gst_bin_get_by_name(GST_BIN(pipeline), "results");
  if (!GST_IS_APP_SINK(sink)) return report("The pipeline needs `appsink name=results`");

  int frames = 0;
  GstAppSinkCallbacks callbacks{.new_sample = [](GstAppSink* from, gpointer count) {
    GstSample* sample = gst_app_sink_pull_sample(from);
    if (!sample) return GST_FLOW_FLUSHING;
    print_results(sample, (*static_cast<int*>(count))++);
    gst_sample_unref(sample);
    return GST_FLOW_OK;
  }};
  gst_app_sink_set_callbacks(GST_APP_SINK(sink), &callbacks, &frames, nullptr);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  GstMessage* end = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                               GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) gst_message_parse_error(end, &error, nullptr);
  gst_message_unref(end);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(sink);
  gst_object_unref(pipeline);
  return error ? report(error->message) : 0;
}
