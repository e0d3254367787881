#include <unistd.h>

#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "gst/base/metadata_element.h"
#include "gst/elements/elements.h"
#include "gst/files/file_digest.h"
#include "gst/index/index_writer.h"
#include "gst/memory/engine_context.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/meta/track_table.h"
#include "gst/record/host_pixels.h"
#include "gst/record/privacy.h"
#include "gst/record/snapshots.h"
#include "gst/support/property.h"
#include "gst/video/stream_orientation.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

constexpr int kLongestCropSide = 448;
constexpr float kCropMargin = 0.1F;
// A track's crop is replaced by one that scores this much better.
constexpr float kBetterView = 1.2F;
constexpr int64_t kWarningIntervalUs = int64_t{10} * G_USEC_PER_SEC;

class Index : public MetadataElement {
 public:
  explicit Index(GstElement* element) : MetadataElement(element, Access::read) {}

  static ElementClass describe() {
    return {
        .name = "clindex",
        .type_name = "GstClIndex",
        .title = "Search index",
        .classification = "Filter/Analyzer/Video",
        .description = "Stores embeddings of frames and of each track's best crop, for clnn search",
        .sink_caps = any_video(),
        .source_caps = any_video(),
        .properties = {
            property(&Index::model_, {"model", "SigLIP or CLIP, as an ONNX file or a folder"}),
            property(&Index::text_model_,
                     {"text-model", "Its text tower for searches, if that is a file of its own"}),
            property(&Index::device_, {"device", EngineSlot::kSelectorDescription}, "auto"),
            property(&Index::location_, {"location", "The data folder"}),
            property(&Index::source_, {"source", "The camera's name in the results"}),
            property(&Index::file_, {"file", "In place of source: the file that is being played"}),
            property(&Index::interval_,
                     {"interval", "Seconds between the frames that are embedded"}, {0, 86400, 2}),
        }};
  }

 private:
  struct Best {
    IndexWriter::Item item;
    float score = 0;
  };

  // All that lasts from a start to a stop.
  struct Run {
    bool is_file = false;
    PrivacyCheck privacy;
    StreamOrientation orientation;
    std::optional<GstVideoInfo> info;
    TrackTable<Best> tracks;
    double seconds = -1;
    std::optional<int64_t> last_period;
    std::optional<int64_t> warned_at_us;  // The writer's thread's.
    std::optional<IndexWriter> writer;
  };

  void start() override {
    require(access(setting(model_).c_str(), R_OK) == 0,
            "Set model to SigLIP or CLIP. There is no file \"{}\".", setting(model_));
    require(!setting(location_).empty(), "Set location to the data folder");
    require(setting(source_).empty() != setting(file_).empty(),
            "Set either source to a camera's name, or file to the path of what is played");
    run_ = std::make_unique<Run>();
    run_->is_file = !setting(file_).empty();
  }

  void stop() override {
    if (run_) attempt([&] { end_tracks(); });
    run_.reset();
  }

  void cut() override { end_tracks(); }

  void observe(GstEvent* event) override {
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_FLUSH_START) return;
    run_->orientation.observe(event);
    if (type == GST_EVENT_CAPS) run_->info.reset();
    if (type != GST_EVENT_EOS || !run_->writer) return;
    end_tracks();
    run_->writer->wait_until_stored();
  }

  void open() {
    run_->privacy.survey(element());
    const std::string file = setting(file_);
    IndexWriter::Options options{
        setting(location_),
        {setting(model_), setting(text_model_)},
        setting(device_),
        run_->is_file ? std::filesystem::weakly_canonical(file).string() : setting(source_),
        nlohmann::json(run_->privacy.hidden_labels()).dump(),
        run_->is_file ? digest_of(file) : ""};
    run_->writer.emplace(std::move(options),
                         [this, &run = *run_](const std::string& cause, bool is_fatal) {
                           if (is_fatal) return post(GST_MESSAGE_ERROR, cause);
                           const int64_t now = g_get_monotonic_time();
                           if (run.warned_at_us && now - *run.warned_at_us < kWarningIntervalUs)
                             return;
                           run.warned_at_us = now;
                           post(GST_MESSAGE_WARNING, "The index is missing moments. " + cause);
                         });
  }

  void end_tracks() {
    if (!run_->writer) return;
    run_->tracks.for_each(
        [&](uint64_t /*id*/, Best& best) { run_->writer->add(std::move(best.item)); });
    run_->tracks.clear();
    if (run_->is_file) run_->writer->add({.progress_seconds = run_->seconds});
  }

  IndexWriter::Item item_of(GstBuffer* frame, const Object* object) const {
    const Box box = object ? object->detected.value_or(object->box) : box_of(picture());
    const Point margin{kCropMargin * box.width(), kCropMargin * box.height()};
    Rect part = whole_pixels(intersection(
        enclosing(shifted(box, margin), shifted(box, {-margin.x, -margin.y})), box_of(picture())));
    // Even edges keep subsampled chroma in place.
    part = {part.x & ~1, part.y & ~1, std::max(part.width, 1), std::max(part.height, 1)};
    const Orientation orientation = run_->orientation.get(GST_BASE_TRANSFORM_SINK_PAD(element()));
    return {host_photo(frame, *run_->info, orientation, part,
                       object ? kLongestCropSide : kLongestEmbeddedSide),
            {.time = run_->is_file ? std::nullopt : std::optional(g_get_real_time()),
             .seconds = run_->seconds,
             .label = object ? object->label : "",
             .track_id = object && object->track_id ? std::optional<int64_t>(*object->track_id)
                                                    : std::nullopt,
             .box = whole_pixels(box)}};
  }

  void process(GstBuffer* buffer, const FrameTime& time) override {
    Run& run = *run_;
    if (!run.writer) open();
    run.privacy
        .frames_hide_something();  // It throws if a later overlay blurs what this would keep.
    if (!run.info)
      run.info = parse_video_caps(
          adopt(gst_pad_get_current_caps(GST_BASE_TRANSFORM_SINK_PAD(element()))).get());
    run.seconds = time.stream_seconds();
    const double interval = setting(interval_);
    const auto period_at = [&](double seconds) {
      return static_cast<int64_t>(std::floor(seconds / std::max(interval, 1e-4) + 1e-6));
    };
    if (run.is_file && run.writer->done_seconds() >= 0) {
      if (!run.last_period) run.last_period = period_at(run.writer->done_seconds());
      if (run.seconds <= run.writer->done_seconds()) return;
    }
    const bool is_due =
        std::exchange(run.last_period, period_at(run.seconds)) != period_at(run.seconds) &&
        (run.is_file || !run.writer->is_behind());

    const FrameResults results = read_frame_results(buffer, picture());
    run.tracks.advance(time.steady_seconds, results,
                       [&](uint64_t /*id*/, Best& best) { run.writer->add(std::move(best.item)); });
    for (const Object& object : read_objects(buffer, picture())) {
      // With no tracker, as for a photo, each object of an embedded frame counts.
      if (is_due && !object.track_id && !results.live_tracks)
        run.writer->add(item_of(buffer, &object));
      if (!object.track_id || object.predicted) continue;
      Best& best = run.tracks.see(*object.track_id);
      const float score = view_score(object, picture());
      if (score > kBetterView * best.score) best = {item_of(buffer, &object), score};
      if (!object.track.settled_label.empty()) best.item.moment.label = object.track.settled_label;
    }
    if (!is_due) return;
    IndexWriter::Item frame = item_of(buffer, nullptr);
    if (run.is_file) frame.progress_seconds = run.seconds;
    run.writer->add(std::move(frame));
  }

  std::string model_;
  std::string text_model_;
  std::string device_;
  std::string location_;
  std::string source_;
  std::string file_;
  float interval_ = 0;
  std::unique_ptr<Run> run_;
};

}  // namespace

bool register_index(GstPlugin* plugin) { return register_element<Index>(plugin); }

}  // namespace clnn::gst
