// Many copies of one H.264 clip through a decoder, alone and then with each of the given stages
// behind it: frames a second, delay, host CPU and memory.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <fstream>
#include <mutex>
#include <thread>
#include <vector>

#include "benchmarks/pipeline.h"

namespace clnn::gst {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Setup {
  int streams = 16;
  double seconds = 4;
  int live_rate = 0;
  const char* decoder = "nvh264dec ! video/x-raw(memory:CUDAMemory)";
};

// Sleeps, unless the pipeline fails.
void let_run(GstElement* pipeline, double seconds) {
  wait_for(pipeline, GST_MESSAGE_ERROR, static_cast<GstClockTime>(seconds * GST_SECOND));
}

// Held in memory, so that it can repeat for as long as the measurement takes.
struct Clip {
  explicit Clip(const std::string& path) {
    const auto pipeline = launch(fmt::format(
        R"(filesrc location="{}" ! parsebin ! h264parse ! video/x-h264,stream-format=byte-stream,alignment=au ! appsink name=sink sync=false)",
        path));
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    for (;;) {
      GstSample* sample = nullptr;
      g_signal_emit_by_name(child(pipeline.get(), "sink").get(), "try-pull-sample", 10 * GST_SECOND,
                            &sample);
      if (sample == nullptr) break;
      caps = share(gst_sample_get_caps(sample));
      pictures.push_back(share(gst_sample_get_buffer(adopt(sample).get())));
    }
    let_run(pipeline.get(), 0);
    require(!pictures.empty(), "{} holds no H.264 video", path);
  }

  Ref<GstCaps> caps;
  std::vector<Ref<GstBuffer>> pictures;
};

class Stream {
 public:
  Stream(GstElement* pipeline, int number, const Clip& clip)
      : source_(child(pipeline, fmt::format("source{}", number))), clip_(clip) {
    g_object_set(source_.get(), "caps", clip.caps.get(), nullptr);
    watch<&Stream::decoded>(child(pipeline, fmt::format("decoded{}", number)));
    watch<&Stream::finished>(child(pipeline, fmt::format("sink{}", number)));
  }

  void feed_on_demand() {
    g_signal_connect(source_.get(), "need-data",
                     G_CALLBACK(+[](GstElement*, guint, Stream* self) { self->feed(); }), this);
  }

  void feed() {
    const auto buffer = adopt(gst_buffer_copy(clip_.pictures[fed_ % clip_.pictures.size()].get()));
    const GstClockTime earlier_rounds =
        fed_++ / clip_.pictures.size() * (GST_BUFFER_PTS(clip_.pictures.back().get()) + GST_SECOND);
    GST_BUFFER_PTS(buffer.get()) += earlier_rounds;
    GST_BUFFER_DTS(buffer.get()) = GST_CLOCK_TIME_NONE;
    GstFlowReturn flow = GST_FLOW_OK;
    g_signal_emit_by_name(source_.get(), "push-buffer", buffer.get(), &flow);
  }

  // One for each frame that has come through since the last call.
  std::vector<double> take_delays() {
    const std::lock_guard lock(mutex_);
    return std::exchange(delays_, {});
  }

 private:
  template <void (Stream::*kMethod)()>
  void watch(const Ref<GstElement>& element) {
    gst_pad_add_probe(
        adopt(gst_element_get_static_pad(element.get(), "sink")).get(), GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad*, GstPadProbeInfo*, gpointer data) {
          auto& self = *static_cast<Stream*>(data);
          const std::lock_guard lock(self.mutex_);
          (self.*kMethod)();
          return GST_PAD_PROBE_OK;
        },
        this, nullptr);
  }

  void decoded() { on_the_way_.push_back(Clock::now()); }
  void finished() {
    delays_.push_back(Seconds(Clock::now() - on_the_way_.front()).count());
    on_the_way_.pop_front();
  }

  Ref<GstElement> source_;
  const Clip& clip_;
  size_t fed_ = 0;
  std::mutex mutex_;
  std::deque<Clock::time_point> on_the_way_;
  std::vector<double> delays_;
};

// Cameras are not in step, so their frames are spread evenly over a frame's time.
void feed_live(const std::stop_token& token, std::deque<Stream>& streams, int rate) {
  const auto start = Clock::now();
  for (size_t frame = 0; !token.stop_requested(); ++frame) {
    std::this_thread::sleep_until(
        start + Seconds(static_cast<double>(frame) / rate / static_cast<double>(streams.size())));
    streams[frame % streams.size()].feed();
  }
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

long resident_mib() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) >> 20;
}

std::string device_mib() {
  char* output = nullptr;
  g_spawn_command_line_sync("nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits",
                            &output, nullptr, nullptr, nullptr);
  return output != nullptr ? g_strstrip(OwnedString(output).get()) : "-";
}

// Returns the frames a second.
double measure(const Setup& setup, const Clip& clip, const std::string& stages, double baseline) {
  std::string description;
  for (int i = 0; i < setup.streams; ++i) {
    description += fmt::format(
        "appsrc name=source{0} format=time ! {1} ! identity name=decoded{0} ! {2} fakesink "
        "name=sink{0} sync=false async=false ",
        i, setup.decoder, stages.empty() ? "" : stages + " !");
  }
  std::deque<Stream> streams;
  const auto pipeline = launch(description);
  for (int i = 0; i < setup.streams; ++i) streams.emplace_back(pipeline.get(), i, clip);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  // Building the model and starting the decoders is not timed.
  for (Stream& stream : streams) stream.feed();
  for (Stream& stream : streams) {
    for (int lead = 0; stream.take_delays().empty(); ++lead) {
      if (lead < 20) stream.feed();
      let_run(pipeline.get(), 0.002);
    }
  }
  std::jthread cameras;
  if (setup.live_rate > 0) cameras = std::jthread(feed_live, std::ref(streams), setup.live_rate);
  for (Stream& stream : streams) {
    if (setup.live_rate > 0) continue;
    stream.feed();
    stream.feed_on_demand();
  }
  let_run(pipeline.get(), 1);

  for (Stream& stream : streams) stream.take_delays();
  const auto start = Clock::now();
  const double cpu_before = cpu_seconds();
  let_run(pipeline.get(), setup.seconds);
  std::vector<double> delays;
  for (Stream& stream : streams)
    std::ranges::copy(stream.take_delays(), std::back_inserter(delays));
  const double seconds = Seconds(Clock::now() - start).count();
  const double cpu = cpu_seconds() - cpu_before;
  require(!delays.empty(), "no frame came through");
  std::ranges::sort(delays);
  const double rate = static_cast<double>(delays.size()) / seconds;
  fmt::print("{:>8.0f} {:>6.2f} {:>9.1f} {:>6.1f} {:>15.1f} {:>8} {:>10}  {}\n", rate,
             baseline > 0 ? rate / baseline : 1, 1e3 * delays[delays.size() / 2],
             1e3 * delays[delays.size() * 99 / 100], 100 * cpu / seconds / setup.streams,
             resident_mib(), device_mib(), stages.empty() ? "decoding alone" : stages);
  std::fflush(stdout);
  return rate;
}

int run(int argc, char** argv) {
  Setup setup;
  const GOptionEntry options[] = {
      {"streams", 0, 0, G_OPTION_ARG_INT, &setup.streams, "How many (16)", "N"},
      {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &setup.seconds, "How long to measure each (4)", "S"},
      {"live", 0, 0, G_OPTION_ARG_INT, &setup.live_rate,
       "Feed each stream at this rate, not as fast as it goes", "FPS"},
      {"decoder", 0, 0, G_OPTION_ARG_STRING, static_cast<void*>(&setup.decoder),
       "In place of nvh264dec", "ELEMENTS"},
      {}};
  const Owned<GOptionContext, g_option_context_free> parser(
      g_option_context_new("H264_VIDEO 'ELEMENT ! ELEMENT'..."));
  g_option_context_add_main_entries(parser.get(), options, nullptr);
  g_option_context_add_group(parser.get(), gst_init_get_option_group());
  if (!g_option_context_parse(parser.get(), &argc, &argv, nullptr) || argc < 2 ||
      setup.streams < 1) {
    fmt::print(stderr, "{}",
               OwnedString(g_option_context_get_help(parser.get(), TRUE, nullptr)).get());
    return 2;
  }
  register_linked_elements();
  const Clip clip(argv[1]);
  fmt::print("frames/s  ratio median ms p99 ms CPU % a stream host MiB device MiB\n");
  const double baseline = measure(setup, clip, "", 0);
  for (int i = 2; i < argc; ++i) measure(setup, clip, argv[i], baseline);
  return 0;
}

}  // namespace
}  // namespace clnn::gst

int main(int argc, char** argv) {
  try {
    return clnn::gst::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
