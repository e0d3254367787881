#include <map>

#include "engine/models/model_info.h"
#include "engine/models/prepared_model.h"
#include "engine/vision/tiling.h"
#include "gst/files/file_kind.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/video/video_format.h"
#include "tools/clnn/media/covers.h"
#include "tools/clnn/media/draft.h"
#include "tools/clnn/media/interrupts.h"
#include "tools/clnn/media/photo_writer.h"
#include "tools/clnn/media/rising_times.h"
#include "tools/clnn/media/video_writer.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;

// A cover too many costs less than a face that is missed.
constexpr double kPartOfUsualThreshold = 0.5;
constexpr float kTileOverlap = 0.25F;
constexpr const char* kChanged = "its second reading gave other frames than its first";
constexpr size_t kMostTiles = 1024;  // cldetect's limit.

// What writes a file with each extension: a muxer, or the format of a photo.
using Writers = std::map<std::string, const char*>;
const Writers kMuxers{
    {".mp4", "mp4mux"}, {".m4v", "mp4mux"}, {".mov", "qtmux"}, {".mkv", "matroskamux"}};
const Writers kPhotoFormats{{".jpg", "JPEG"}, {".jpeg", "JPEG"}, {".png", "PNG"}, {".webp", "WEBP"},
                            {".tif", "TIFF"}, {".tiff", "TIFF"}, {".bmp", "BMP"}};

const char* writer_for(const fs::path& output, bool is_photo) {
  const Writers& writers = is_photo ? kPhotoFormats : kMuxers;
  const auto found = writers.find(gst::lowercase_extension(output));
  require(found != writers.end(), "the copy of a {}, which {} does not",
          is_photo ? "photo must end in .jpg, .png, .webp, .tif or .bmp"
                   : "video must end in .mp4, .mov or .mkv",
          output.string());
  return found->second;
}

// Boxes are in the pixels of the first frame.
struct Survey {
  std::vector<SeenFrame> frames;
  Size picture;
};

Size size_of(const GstVideoInfo& info) { return {info.width, info.height}; }

double seconds_of(const Passing& frame, RisingTimes& times) {
  return static_cast<double>(times.time_of(frame.running_time(), frame.info())) / GST_SECOND;
}

Box rescaled(const Box& box, Size from, Size to) {
  const auto map = gst::Affine::between(gst::box_of(from), gst::box_of(to));
  return gst::box_around(std::array{map({box.left, box.top}), map({box.right, box.bottom})});
}

ModelDescription describe_model(const Options& options) {
  OnnxModel model = read_onnx_model(options.model);
  const ModelHints hints{.task = Task::detect,
                         .preset = options.preset,
                         .side_file = read_model_info(options.model).side_file};
  return with_context("cannot use the model " + options.model.string(),
                      [&] { return prepare_model(std::move(model), hints).description; });
}

// The model then sees each pixel at its own size, unless that takes too many tiles.
int tile_side(Size input, Size picture) {
  int side = std::max(std::min(input.width, input.height), 32);
  while (cut_into_tiles({0, 0, picture.width, picture.height}, {side, side}, kTileOverlap).size() >
         kMostTiles) {
    side += side / 8;
  }
  return side;
}

uint64_t play_whole(Playback& playback, const std::string& title) {
  const Playback::Outcome outcome = playback.play(title);
  require(outcome.damage.empty(), "{}", outcome.damage);
  require(!is_interrupted(), "interrupted");
  return outcome.frames;
}

Survey survey(const fs::path& input, Options options, const ModelDescription& model) {
  options.threshold = options.threshold.value_or(model.threshold * kPartOfUsualThreshold);
  Survey seen;
  Playback playback(input);
  GstElement* detector = playback.append_detector(options);
  set(detector, "tile-overlap", fmt::format("{}", kTileOverlap));
  playback.probe(detector, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [&](const Passing& event) {
    if (GstCaps* caps = event.new_caps()) {
      const int side = tile_side(model.recipe.input, size_of(gst::parse_video_caps(caps)));
      set(GST_PAD_PARENT(event.pad), "tile-size", std::to_string(side));
    }
    return GST_PAD_PROBE_OK;
  });
  playback.on_frame([&, times = RisingTimes()](const Passing& frame) mutable {
    const Size size = size_of(frame.info());
    if (seen.frames.empty()) seen.picture = size;
    SeenFrame& next = seen.frames.emplace_back(SeenFrame{seconds_of(frame, times)});
    for (const gst::Object& object : gst::read_objects(frame.buffer(), size)) {
      next.sightings.push_back({rescaled(object.box, size, seen.picture),
                                object.confidence.value_or(1) >= model.threshold});
    }
  });
  playback.count_frames_here();
  playback.append("fakesink");
  play_whole(playback, input.filename().string() + ": looking");
  return seen;
}

void append_blur(Playback& playback, const CoverPlan& plan, const Survey& seen) {
  playback.on_frame([&, number = size_t{0}, times = RisingTimes()](const Passing& frame) mutable {
    require(number < seen.frames.size() && seen.frames[number].seconds == seconds_of(frame, times),
            kChanged);
    const Size size = size_of(frame.info());
    std::vector<gst::Object> covers;
    for (const Box& box : plan.covers[number++])
      covers.push_back({.box = rescaled(box, seen.picture, size), .label = "cover"});
    gst::attach_objects(frame.writable(), size, covers);
  });
  GstElement* overlay = playback.append("cloverlay");
  set(overlay, "blur-labels", "*");
  set(overlay, "blur-hold", "0");
  set(overlay, "blur-margin", "0");
  playback.count_frames_here();
}

struct ReasonWords {
  const char* name;
  const char* text;
};

ReasonWords words_for(Moment::Reason reason) {
  constexpr ReasonWords kWords[] = {
      {"appears", "an object appears in mid-picture, and may show before its cover"},
      {"vanishes", "an object vanishes in mid-picture, and may show after its cover"},
      {"missed", "an object is not seen, and is covered by a guess"},
      {"unsure", "a weak detection is covered, and may have been missed nearby"},
      {"nothing-found", "nothing was found, so nothing is blurred"}};
  return kWords[static_cast<size_t>(reason)];
}

std::string clock_time(double seconds) {
  const auto tenths = std::lround(10 * seconds);
  return fmt::format("{}:{:02}.{}", tenths / 600, tenths / 10 % 60, tenths % 10);
}

void report(const Options& options, const Survey& seen, const CoverPlan& plan) {
  const auto covered =
      std::ssize(plan.covers) - std::ranges::count_if(plan.covers, &std::vector<Box>::empty);
  const auto seconds = [&](size_t frame) { return seen.frames[frame].seconds; };
  Json moments = Json::array();
  std::string lines;
  for (const auto& [first, last, reason] : plan.moments) {
    moments.push_back({{"start", seconds(first)},
                       {"end", seconds(last)},
                       {"first_frame", first},
                       {"last_frame", last},
                       {"reason", words_for(reason).name}});
    lines += fmt::format("  {} to {}  {}\n", clock_time(seconds(first)), clock_time(seconds(last)),
                         words_for(reason).text);
  }
  if (options.json) {
    return print_json({{"video", options.input.string()},
                       {"output", options.output.string()},
                       {"frames", plan.covers.size()},
                       {"covered_frames", covered},
                       {"moments", moments}});
  }
  fmt::print("{}: {} frames, {} with covers\nMoments to check by eye:{}\n{}",
             options.output.string(), plan.covers.size(), covered,
             lines.empty() ? " none stands out" : "", lines);
}

}  // namespace

void redact(const Options& options) {
  const fs::path& input = options.input;
  const fs::path& output = options.output;
  start_gstreamer();
  catch_interrupts();
  const bool is_photo = with_context(input.string(), [&] {
    const std::string_view format = still_format_in(input);
    require(fs::is_regular_file(input), "it is read twice, so it must be a file and not a pipe");
    return !format.empty();
  });
  for (const fs::path& file : {output, Draft::path_for(output)}) {
    std::error_code absent;
    require(!fs::equivalent(input, file, absent), "the output would overwrite the input");
  }
  require(!fs::exists(output) || fs::is_regular_file(output), "{} is not a file", output.string());
  const char* writer = writer_for(output, is_photo);
  const ModelDescription model = describe_model(options);

  Survey seen;
  CoverPlan plan;
  // It is built first, so that a missing encoder is told before the long first pass.
  Playback copy(input);
  const std::unique_ptr<Draft> draft = Draft::claim(output);
  require(draft != nullptr, "another process is writing {}", output.string());
  append_blur(copy, plan, seen);
  if (is_photo) {
    append_photo_writer(copy, draft->path(), writer, true);
  } else {
    append_video_writer(copy, draft->path(), writer, Fidelity::copy);
  }
  with_context(input.string(), [&] {
    seen = survey(input, options, model);
    plan = plan_covers(seen.frames, seen.picture, options.covers);
    require(play_whole(copy, input.filename().string() + ": blurring") == seen.frames.size(),
            kChanged);
  });
  draft->finish_as(output);
  report(options, seen, plan);
}

}  // namespace clnn::tool
