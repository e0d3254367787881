#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <memory>

#include "gst/elements/elements.h"
#include "tools/clnn/progress_bar.h"
#include "tools/clnn/report.h"
#include "tools/clnn/video_run.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr size_t kLabelsShown = 4;

volatile std::sig_atomic_t interrupted = 0;

// The first signal ends the video so that its files are readable, and the second one kills.
void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// The tool brings its own elements, so it works wherever GStreamer looks for plugins.
void start_gstreamer() {
  gst_init(nullptr, nullptr);
  require(gst::register_elements(nullptr), "cannot register the elements");
}

fs::path unfinished(const fs::path& file) {
  return file.empty() ? file : fs::path(file) += ".part";
}

// No two outputs get one name, and none gets an input's.
std::vector<VideoFiles> name_outputs(const Options& options, const fs::path& folder) {
  std::set<fs::path> taken;
  std::error_code unreadable;  // That is reported when the video's turn comes.
  for (const fs::path& video : options.videos)
    taken.insert(fs::weakly_canonical(video, unreadable));
  const auto is_free = [&](const fs::path& file) {
    return !taken.contains(fs::weakly_canonical(file)) &&
           !taken.contains(fs::weakly_canonical(unfinished(file)));
  };
  std::vector<VideoFiles> all;
  for (const fs::path& video : options.videos) {
    VideoFiles files{video};
    int number = 1;
    do {
      const std::string name =
          video.stem().string() + (number > 1 ? fmt::format("-{}", number) : "");
      files.results = folder / (name + ".jsonl");
      files.annotated = folder / (name + ".annotated.mp4");
      ++number;
    } while (!is_free(files.results) || !is_free(files.annotated));
    taken.insert(fs::weakly_canonical(files.results));
    if (options.no_video) files.annotated.clear();
    all.push_back(files);
  }
  return all;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Tally play_with_progress(VideoRun& run, const fs::path& video) {
  ProgressBar bar;
  Clock::time_point start;
  return run.play([&](const Tally& tally, std::optional<double> fraction) {
    std::string state = "starting; the first time, this compiles kernels";
    if (tally.frames == 0 || start == Clock::time_point()) start = Clock::now();
    if (tally.frames > 0) {
      const double rate = static_cast<double>(tally.frames) / std::max(seconds_since(start), 1.0);
      state = fmt::format("frame {}, {:.1f} a second", tally.frames, rate);
    }
    bar.show(fraction, fmt::format("{}: {}", video.filename().string(), state));
    return interrupted == 0;
  });
}

// The files get their names only once they are whole. `run` is the last video's until this one has
// taken over its model.
Tally process(const Options& options, const VideoFiles& files, std::unique_ptr<VideoRun>& run) {
  const VideoFiles parts{files.video, unfinished(files.results), unfinished(files.annotated)};
  try {
    require(fs::exists(files.video), "there is no such file");
    require(!fs::is_directory(files.video), "this is a folder. Name the videos in it");
    auto next = std::make_unique<VideoRun>(options, parts);
    const Tally tally = play_with_progress(*next, files.video);
    require(tally.frames > 0, "no frame was decoded");
    run = std::move(next);
    fs::rename(parts.results, files.results);
    if (!files.annotated.empty()) fs::rename(parts.annotated, files.annotated);
    return tally;
  } catch (...) {
    std::error_code absent;
    fs::remove(parts.results, absent);
    fs::remove(parts.annotated, absent);
    throw;
  }
}

void print_summary(const VideoFiles& files, const Tally& tally, double seconds) {
  std::vector<std::pair<uint64_t, std::string>> counts;
  uint64_t total = 0;
  for (const auto& [label, count] : tally.detections) {
    counts.emplace_back(count, label);
    total += count;
  }
  std::ranges::sort(counts, std::greater());
  std::vector<std::string> commonest;
  for (size_t i = 0; i < std::min(counts.size(), kLabelsShown); ++i)
    commonest.push_back(fmt::format("{} {}", counts[i].first, counts[i].second));
  if (counts.size() > kLabelsShown) commonest.emplace_back("...");
  fmt::print("{}: {} detections{} and {} tracks in {} frames, in {:.1f} s\n", files.video.string(),
             total, counts.empty() ? "" : fmt::format(" ({})", fmt::join(commonest, ", ")),
             tally.tracks.size(), tally.frames, seconds);
  for (const fs::path& file : {files.results, files.annotated}) {
    if (!file.empty()) fmt::print("  {}\n", file.string());
  }
  std::fflush(stdout);
}

Json to_json(const VideoFiles& files, const Tally& tally, double seconds) {
  Json entry{{"video", files.video.string()},
             {"frames", tally.frames},
             {"detections", tally.detections},
             {"tracks", tally.tracks.size()},
             {"seconds", seconds},
             {"results", files.results.string()}};
  if (!files.annotated.empty()) entry["annotated"] = files.annotated.string();
  return entry;
}

}  // namespace

void detect(const Options& options) {
  start_gstreamer();
  const fs::path folder = options.output_dir.empty() ? "clnn-output" : options.output_dir;
  std::error_code refusal;
  fs::create_directories(folder, refusal);
  require(!refusal, "cannot make the folder {}: {}", folder.string(), refusal.message());
  catch_interrupts();

  Json report = Json::array();
  int failures = 0;
  std::unique_ptr<VideoRun> run;
  for (const VideoFiles& files : name_outputs(options, folder)) {
    if (interrupted != 0) break;
    try {
      const Clock::time_point start = Clock::now();
      const Tally tally = process(options, files, run);
      report.push_back(to_json(files, tally, seconds_since(start)));
      if (!options.json) print_summary(files, tally, seconds_since(start));
    } catch (const std::exception& error) {
      // Once a video has worked, the model and the device are not to blame.
      if (!run && dynamic_cast<const DetectorError*>(&error) != nullptr) throw;
      ++failures;
      report.push_back({{"video", files.video.string()}, {"error", error.what()}});
      fmt::print(stderr, "clnn: {}: {}\n", files.video.string(), error.what());
    }
  }
  if (options.json) print_json({{"videos", report}});
  require(interrupted == 0, "interrupted");
  require(failures == 0, "{} of {} videos failed", failures, options.videos.size());
}

}  // namespace clnn::tool
