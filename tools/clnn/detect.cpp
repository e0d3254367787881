#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <memory>

#include "gst/meta/frame_json.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/zones/zone_file.h"
#include "tools/clnn/media/interrupts.h"
#include "tools/clnn/media/photo_writer.h"
#include "tools/clnn/media/result_files.h"
#include "tools/clnn/media/video_writer.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr size_t kLabelsShown = 4;

struct Tally {
  std::map<std::string, uint64_t> detections;  // By label.
  std::set<uint64_t> tracks;
  std::vector<gst::ZoneState> zones;
};

struct Result {
  ResultFiles files;
  std::shared_ptr<Tally> tally = std::make_shared<Tally>();
  Playback::Outcome outcome;
  double seconds = 0;
};

void append_publisher(Playback& playback, const fs::path& input, const Result& result) {
  GstElement* publisher = playback.append("clpublish");
  set(publisher, "file-path", fs::absolute(result.files.results_draft->path()));
  set(publisher, "source", input);
  set(publisher, "tags", result.files.tags);
  set(publisher, "add-system-timestamp", "false");
  playback.on_frame([tally = result.tally](const Passing& frame) {
    const GstVideoInfo info = frame.info();
    for (const gst::Object& object : gst::read_objects(frame.buffer(), {info.width, info.height})) {
      ++tally->detections[object.label];
      if (object.track_id) tally->tracks.insert(*object.track_id);
    }
    tally->zones = gst::read_frame_results(frame.buffer(), {info.width, info.height}).zones;
  });
  playback.count_frames_here();
}

// `last` keeps the model loaded until the next file's pipeline has taken it over.
Result process(const Options& options, const gst::Input& input, OutputFolder& folder,
               std::unique_ptr<Playback>& last) {
  const Clock::time_point start = Clock::now();
  const std::string_view photo = still_format_in(input.file);
  const char* extension = photo.empty() ? ".mp4" : photo == "JPEG" ? ".jpg" : ".png";
  auto playback = std::make_unique<Playback>(input.file, options.frames);
  Result result{folder.claim(input, options.no_video ? "" : extension)};
  playback->append_detector(options);
  if (photo.empty() || !options.zones.empty()) playback->append("cltrack");
  if (!options.zones.empty()) set(playback->append("clzones"), "config", options.zones);
  append_publisher(*playback, input.file, result);
  if (options.no_video) {
    playback->append("fakesink");
  } else {
    playback->append("cloverlay");
    const fs::path& draft = result.files.annotated_draft->path();
    if (photo.empty()) {
      append_video_writer(*playback, draft, "mp4mux", Fidelity::preview);
    } else {
      append_photo_writer(*playback, draft, photo == "JPEG" ? "JPEG" : "PNG", false);
    }
  }
  result.outcome = playback->play(input.file.filename());
  last = std::move(playback);
  result.files.finish(result.outcome.frames, result.outcome.is_whole);
  result.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return result;
}

// Such as "12 forward (car 9, truck 3)".
std::string count_text(const gst::ZoneState& zone, uint64_t gst::ClassCounts::* counter,
                       const char* name) {
  uint64_t total = 0;
  std::vector<std::string> classes;
  for (const auto& [label, counts] : zone.classes) {
    total += counts.*counter;
    if (counts.*counter > 0) classes.push_back(fmt::format("{} {}", label, counts.*counter));
  }
  return fmt::format("{} {}{}", total, name,
                     total > 0 ? fmt::format(" ({})", fmt::join(classes, ", ")) : "");
}

void print_counts(const gst::ZoneState& zone) {
  using gst::ClassCounts;
  if (zone.kind == gst::ZoneState::Kind::zone) {
    fmt::print("  zone {}: {}, {}\n", zone.id, count_text(zone, &ClassCounts::entered, "entered"),
               count_text(zone, &ClassCounts::inside, "inside at the end"));
  } else {
    fmt::print("  tripwire {}: {}, {}\n", zone.id,
               count_text(zone, &ClassCounts::forward, "forward"),
               count_text(zone, &ClassCounts::backward, "backward"));
  }
}

void print_summary(const fs::path& input, const Result& result) {
  std::vector<std::pair<uint64_t, std::string>> counts;
  uint64_t total = 0;
  for (const auto& [label, count] : result.tally->detections) {
    counts.emplace_back(count, label);
    total += count;
  }
  std::ranges::sort(counts, std::greater());
  std::vector<std::string> commonest;
  for (size_t i = 0; i < std::min(counts.size(), kLabelsShown); ++i)
    commonest.push_back(fmt::format("{} {}", counts[i].first, counts[i].second));
  if (counts.size() > kLabelsShown) commonest.emplace_back("...");
  fmt::print("{}: {} detections{} and {} tracks in {} frames, in {:.1f} s\n", input.string(), total,
             counts.empty() ? "" : fmt::format(" ({})", fmt::join(commonest, ", ")),
             result.tally->tracks.size(), result.outcome.frames, result.seconds);
  std::ranges::for_each(result.tally->zones, print_counts);
  for (const fs::path& file : {result.files.results, result.files.annotated}) {
    if (!file.empty()) fmt::print("  {}\n", file.string());
  }
  std::fflush(stdout);
}

Json to_json(const Result& result) {
  Json entry{{"frames", result.outcome.frames},
             {"complete", result.outcome.is_whole},
             {"detections", result.tally->detections},
             {"tracks", result.tally->tracks.size()},
             {"seconds", result.seconds},
             {"results", result.files.results.string()}};
  entry.update(Json(gst::counts_json(result.tally->zones)));
  if (!result.files.annotated.empty()) entry["annotated"] = result.files.annotated.string();
  return entry;
}

}  // namespace

void detect(const Options& options) {
  start_gstreamer();
  if (!options.zones.empty()) gst::ZoneList().add_file(options.zones);  // A fault is told once.
  const fs::path path = options.output_dir.empty() ? "clnn-output" : options.output_dir;
  const gst::Inputs inputs = gst::find_inputs(options.videos, path);
  Json report{{"videos", Json::array()}, {"left_out", Json::array()}};
  for (const fs::path& file : inputs.left_out) {
    fmt::print(stderr, "clnn: left out: {}\n", file.string());
    report["left_out"].push_back(file.string());
  }
  std::error_code refusal;
  fs::create_directories(path, refusal);
  require(!refusal, "cannot make the folder {}: {}", path.string(), refusal.message());
  OutputFolder folder(path, inputs.files);
  catch_interrupts();

  int failures = 0;
  std::unique_ptr<Playback> last;
  for (const gst::Input& input : inputs.files) {
    if (is_interrupted()) break;
    Json entry{{"video", input.file.string()}};
    try {
      const Result result = process(options, input, folder, last);
      entry.update(to_json(result));
      if (!options.json) print_summary(input.file, result);
      require(result.outcome.damage.empty(), "{}", result.outcome.damage);
    } catch (const std::exception& error) {
      // Once a file has worked, the model and the device are not to blame.
      if (!last && dynamic_cast<const DetectorError*>(&error) != nullptr) throw;
      ++failures;
      entry["error"] = error.what();
      fmt::print(stderr, "clnn: {}: {}\n", input.file.string(), error.what());
    }
    report["videos"].push_back(std::move(entry));
  }
  if (options.json) print_json(report);
  std::fflush(stdout);
  require(!is_interrupted(), "interrupted");
  require(failures == 0, "{} of {} files failed", failures, inputs.files.size());
}

}  // namespace clnn::tool
