// Prints the processor time that ten and a hundred times the frames, streams, objects and nodes
// take. scripts/long-runs runs it.

#include <fmt/core.h>

#include <ctime>

#include "benchmarks/pipeline.h"
#include "engine/onnx/model.h"
#include "engine/runtime/loaded_program.h"
#include "gst/meta/objects.h"
#include "tests/gst/rig/tiny_model.h"

namespace {

using namespace clnn;
using namespace clnn::gst;

constexpr Size kLarge{7680, 4320};

void play(GstElement* pipeline) {
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  wait_for(pipeline, GST_MESSAGE_EOS);
}

std::string camera(int frames) {
  return fmt::format(
      " videotestsrc num-buffers={} pattern=ball foreground-color=0xffff0000 ! "
      "video/x-raw,width=128,height=128 ! cldetect model={} ! cltrack ! clpublish "
      "file-path=/dev/null ! fakesink",
      frames, gst::test::tiny_model());
}

void run_frames(int count) { play(launch(camera(count)).get()); }

void run_streams(int count) {
  std::string description;
  for (int i = 0; i < count; ++i) description += camera(100);
  play(launch(description).get());
}

GstPadProbeReturn add_crowd(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer crowd) {
  attach_objects(GST_BUFFER(info->data), kLarge, *static_cast<std::vector<Object>*>(crowd));
  return GST_PAD_PROBE_OK;
}

// None of these elements reads a pixel, so the frames are empty.
void run_objects(int count) {
  std::vector<Object> crowd;
  for (int i = 0; i < count; ++i) {
    const auto [row, column] = std::div(i, 125);
    const Box box{60.0F * column, 50.0F * row, 60.0F * column + 70, 50.0F * row + 60};
    crowd.push_back({.box = box, .label = "person", .confidence = 0.9F});
  }
  const auto pipeline = launch(fmt::format(
      "fakesrc name=source num-buffers=30 format=time ! video/x-raw,width={},height={} ! cltrack ! "
      R"(clzones zones="{{\"id\":1,\"center\":[0,0],\"radius\":9000}}" ! )"
      "clpublish file-path=/dev/null ! fakesink",
      kLarge.width, kLarge.height));
  const auto pad = adopt(gst_element_get_static_pad(child(pipeline.get(), "source").get(), "src"));
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, add_crowd, &crowd, nullptr);
  play(pipeline.get());
}

// Reads and builds a chain of residual blocks, of four nodes each.
void run_nodes(int count) {
  clnn::test::OnnxBuilder model;
  std::string x = model.input("picture", {1, 8, 16, 16});
  const std::string weights = model.reals({8, 8, 1, 1}, std::vector(64, 0.1F));
  for (int i = 0; i < count / 4; ++i) {
    const std::string hidden = model.node("Relu", {model.node("Conv", {x, weights})});
    x = model.node("Add", {x, model.node("Conv", {hidden, weights})});
  }
  model.output(x);
  const clnn::test::ScratchFolder folder;
  model.save(folder / "chain.onnx");
  Program::build(Engine::open(), import_onnx(read_onnx_model(folder / "chain.onnx")));
}

void measure(const char* what, void (*run)(int), int smallest) {
  run(smallest);  // Compiles the kernels.
  for (const int count : {smallest, 10 * smallest, 100 * smallest}) {
    const std::clock_t start = std::clock();
    run(count);
    fmt::print("{} {}: {:.0f} ms\n", count, what,
               1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
}

}  // namespace

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  register_linked_elements();
  const auto keeps_the_kernels = Engine::open();
  measure("frames", run_frames, 100);
  measure("streams of 100 frames", run_streams, 1);
  measure("objects in each of 30 frames", run_objects, 100);
  measure("nodes", run_nodes, 500);
}
