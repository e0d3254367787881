#include <nlohmann/json.hpp>
#include <set>

#include "engine/base/error.h"
#include "engine/models/labels.h"
#include "gst/base/metadata_element.h"
#include "gst/elements/elements.h"
#include "gst/meta/frame_json.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/meta/track_table.h"
#include "gst/record/clip_recorder.h"
#include "gst/record/frame_encoder.h"
#include "gst/record/privacy.h"
#include "gst/record/snapshots.h"
#include "gst/support/pipeline_graph.h"
#include "gst/support/property.h"
#include "gst/video/stream_orientation.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

using Type = SceneEvent::Type;
using Json = nlohmann::ordered_json;

constexpr int kRecordVersion = 1;
constexpr uint64_t kLeastSizeLimit = 100'000;
// How long after its moment an event may arrive.
constexpr double kEventDelaySeconds = 4;
constexpr int64_t kSurveyIntervalUs = G_USEC_PER_SEC;
constexpr int64_t kWarningIntervalUs = int64_t{10} * G_USEC_PER_SEC;
// A snapshot is replaced by one that scores this much better.
constexpr float kBetterView = 1.1F;

std::set<Type> parse_types(const std::string& list) {
  std::map<std::string, Type> known;
  for (int number = 0; number <= static_cast<int>(Type::crowding_end); ++number) {
    known[name_of(static_cast<Type>(number))] = static_cast<Type>(number);
  }
  std::set<Type> types;
  for (const std::string& name : split_list(list)) {
    require(known.contains(name),
            R"(events has "{}", but the types are crossing, visit, track, wrong_way, loitering, )"
            "crowding and crowding_end",
            name);
    types.insert(known[name]);
  }
  return types;
}

Json rectangle(const Rect& rect) {
  return {{"x", rect.x}, {"y", rect.y}, {"w", rect.width}, {"h", rect.height}};
}

class Recorder : public MetadataElement {
 public:
  explicit Recorder(GstElement* element) : MetadataElement(element, Access::read) {}

  static ElementClass describe() {
    return {
        .name = "clrecord",
        .type_name = "GstClRecord",
        .title = "Event recorder",
        .classification = "Filter/Analyzer/Video",
        .description = "Saves a snapshot and a clip of each event, from the camera's own stream",
        .sink_caps = any_video(),
        .source_caps = any_video(),
        .properties = {
            property(&Recorder::location_, {"location", "The folder"}),
            property(&Recorder::event_types_,
                     {"events",
                      "Types with commas between; by default those of clzones, or else track"}),
            property(&Recorder::source_,
                     {"source", "Text for the \"source\" field of each record"}),
            property(&Recorder::saves_clips_, {"clips", "Save clips as well as snapshots"}, true),
            property(&Recorder::pre_roll_, {"pre-roll", "Seconds of a clip before its event"},
                     {0, 600, 5}),
            property(&Recorder::post_roll_, {"post-roll", "Seconds of a clip after its event"},
                     {0, 600, 5}),
            property(&Recorder::max_clip_seconds_,
                     {"max-clip-time",
                      "Seconds that are recorded of a visit or a track, and that a file holds"},
                     {1, 86400, 60}),
            property(&Recorder::size_limit_,
                     {"size-limit", "Bytes of its own files in the folder; the oldest are deleted"},
                     {0, G_MAXUINT64, uint64_t{10} << 30}),
            property(&Recorder::buffer_limit_,
                     {"buffer-limit", "Bytes of memory for the pre-roll, and again for snapshots"},
                     {1024, 1U << 31, 64U << 20}),
            property(
                &Recorder::stops_on_error_,
                {"stop-on-error", "Fail if a file cannot be written; otherwise warn, and go on"},
                true),
        }};
  }

 private:
  // What has been kept for a track, or for its visit to one zone.
  struct Evidence {
    std::shared_ptr<const Snapshot> best;
    std::optional<ClipRecorder::Clip> clip;
    double since = 0;
  };

  struct Subject {
    std::map<std::string, Evidence> places;  // By zone. The track's own has no name.
  };

  // All that lasts from a start to a stop.
  struct Run {
    std::shared_ptr<RecordFolder> folder;
    std::set<Type> stated_types;
    std::set<Type> types;
    std::optional<int64_t> warned_at_us;
    double pre_roll = 0;
    double post_roll = 0;
    double max_clip_seconds = 0;
    std::optional<ClipRecorder> clips;
    SnapshotCamera camera;
    EventReader events;
    TrackTable<Subject> subjects;
    StreamOrientation orientation;
    std::optional<GstVideoInfo> info;
    PrivacyCheck privacy;
    std::optional<int64_t> surveyed_at_us;
    bool hides_something = false;
    std::optional<FrameEncoder> encoder;
    std::optional<PacketPlace> last_packet;
    FrameTime time;
  };

  void start() override {
    require(!setting(location_).empty(), "Set location to a folder for the clips and snapshots");
    require(setting(size_limit_) >= kLeastSizeLimit,
            "size-limit is in bytes, and must be {} or more", kLeastSizeLimit);
    run_ = std::make_unique<Run>();
    run_->stated_types = parse_types(setting(event_types_));
    run_->folder = RecordFolder::open(setting(location_), setting(size_limit_));
    run_->pre_roll = setting(pre_roll_);
    run_->post_roll = setting(post_roll_);
    run_->max_clip_seconds = setting(max_clip_seconds_);
    run_->camera = SnapshotCamera(setting(buffer_limit_));
    if (!setting(saves_clips_)) return;
    start_clips();
    tap_decoders_around(element());
  }

  void start_clips() {
    // A clip must leave room for others in a small folder.
    run_->clips.emplace(
        run_->folder,
        ClipRecorder::Limits{run_->pre_roll + kEventDelaySeconds, run_->max_clip_seconds,
                             setting(buffer_limit_), setting(size_limit_) / 8});
  }

  // After a failure, the clip ends with what was written, and the next event tries again.
  template <typename Write>
  void try_to(Write write) {
    try {
      write();
    } catch (const Error& error) {
      if (setting(stops_on_error_)) throw;
      run_->encoder.reset();
      run_->last_packet.reset();
      if (run_->clips) start_clips();
      const int64_t now = g_get_monotonic_time();
      if (run_->warned_at_us && now - *run_->warned_at_us < kWarningIntervalUs) return;
      run_->warned_at_us = now;
      post(GST_MESSAGE_WARNING, fmt::format("Recordings are being lost. {}", error.what()));
    }
  }

  void stop() override {
    if (!run_) return;
    attempt([&] {
      end_stream(is_pipeline_stopping(element()) ? run_->events.finish_now()
                                                 : std::vector<SceneEvent>());
    });
    run_.reset();
  }

  void observe(GstEvent* event) override {
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_FLUSH_START) return;
    run_->orientation.observe(event);
    if (type == GST_EVENT_CAPS) run_->info.reset();
    if (type == GST_EVENT_EOS) end_stream(run_->events.finish());
  }

  void cut() override { end_stream({}); }

  void end_stream(const std::vector<SceneEvent>& events) {
    for (const SceneEvent& event : events) try_to([&] { save(event, nullptr); });
    try_to([&] { interrupt_clip(); });
  }

  void interrupt_clip() {
    run_->encoder.reset();
    run_->last_packet.reset();
    if (run_->clips) run_->clips->interrupt();
  }

  void process(GstBuffer* buffer, const FrameTime& time) override {
    Run& run = *run_;
    const FrameResults results = read_frame_results(buffer, picture());
    std::vector<Object> objects = read_objects(buffer, picture());
    require(!results.event_marks.empty(),
            "There are no events to record. Put cltrack, and perhaps clzones, before clrecord.");
    choose_types(results);
    const std::vector<SceneEvent> events = run.events.read(objects, results);
    check_privacy();
    GstPad* sink = GST_BASE_TRANSFORM_SINK_PAD(element());
    if (!run.info) {
      run.info = parse_video_caps(adopt(gst_pad_get_current_caps(sink)).get());
      if (run.encoder) try_to([&] { interrupt_clip(); });
    }
    run.time = time;
    const SnapshotCamera::View view{buffer, *run.info, run.orientation.get(sink),
                                    time.stream_seconds()};
    if (run.clips) try_to([&] { keep_stream(view); });

    for (const SceneEvent& event : events) try_to([&] { save(event, &view); });
    run.subjects.advance(time.steady_seconds, results,
                         [](uint64_t /*id*/, Subject& /*subject*/) {});
    for (const Object& object : objects) {
      if (object.track_id && !object.predicted) try_to([&] { watch(object, view); });
    }
  }

  void choose_types(const FrameResults& results) {
    static const std::set kOfTracks{Type::track};
    static const std::set kOfZones{Type::crossing, Type::visit, Type::wrong_way, Type::loitering,
                                   Type::crowding};
    const std::set<Type>& types = !run_->stated_types.empty() ? run_->stated_types
                                  : results.zones.empty()     ? kOfTracks
                                                              : kOfZones;
    if (run_->types != types) run_->types = types;
    // A clzones with no shapes yet has left its mark beside the tracker's.
    require(!results.zones.empty() || results.event_marks.size() > 1 || types.contains(Type::track),
            "These events need zones or tripwires. Put clzones before clrecord.");
  }

  void check_privacy() {
    Run& run = *run_;
    const int64_t now = g_get_monotonic_time();
    if (!run.surveyed_at_us || now - *run.surveyed_at_us > kSurveyIntervalUs) {
      run.privacy.survey(element());
      run.surveyed_at_us = now;
    }
    // It stays so, as the pre-roll of a later clip would show what was blurred.
    if (!run.privacy.frames_hide_something() || std::exchange(run.hides_something, true)) return;
    interrupt_clip();
    run.subjects.for_each([](uint64_t /*id*/, Subject& subject) {
      for (auto& [place, evidence] : subject.places) evidence.best.reset();
    });
  }

  void keep_stream(const SnapshotCamera::View& view) {
    Run& run = *run_;
    const double now = run.time.steady_seconds;
    run.clips->describe(picture(), view.orientation);
    const auto place = run.hides_something ? std::nullopt : packet_of(view.frame);
    // A decoder may give a frame that no packet stands for, such as the second of two fields.
    if (!place && run.last_packet && now - last_packet_seconds_ < 1) return;
    if (!place || run.encoder) {
      if (!run.encoder) {
        interrupt_clip();
        run.encoder.emplace(view.info);
      }
      for (Packet& packet : run.encoder->encode(view.frame, now))
        run.clips->add(std::move(packet), now);
      return;
    }
    last_packet_seconds_ = now;
    if (run.last_packet && run.last_packet->log != place->log) interrupt_clip();
    const uint64_t first = run.last_packet ? run.last_packet->number + 1 : 0;
    if (first > place->number) return;
    std::vector<Packet> packets = place->log->read(first, place->number);
    if (packets.size() <= place->number - first) interrupt_clip();
    run.last_packet = place;
    for (Packet& packet : packets) {
      const double offset =
          static_cast<double>(GST_CLOCK_DIFF(place->pts, packet.pts)) / GST_SECOND;
      run.clips->add(std::move(packet), now + offset);
    }
  }

  // Keeps an object's best view, and records while its visit or its track is young.
  void watch(const Object& object, const SnapshotCamera::View& view) {
    Run& run = *run_;
    const double now = run.time.steady_seconds;
    const float score = view_score(object, picture());
    Subject& subject = run.subjects.see(object.track_id.value_or(0));
    std::shared_ptr<const Snapshot> shot;
    const auto note = [&](const std::string& place, double age, Type type) {
      Evidence& evidence =
          subject.places.try_emplace(place, Evidence{.since = now - age}).first->second;
      if (!evidence.best || score > kBetterView * evidence.best->score) {
        if (!shot) shot = run.camera.take(view, object.box, score);
        if (shot) evidence.best = shot;
      }
      if (!run.types.contains(type) || now - evidence.since > run.max_clip_seconds) return;
      const auto clip = record(evidence.since, now);
      if (!evidence.clip) evidence.clip = clip;
    };
    note("", object.track.earlier.empty() ? 0 : -object.track.earlier[0].seconds, Type::track);
    for (const ZoneVisit& visit : object.zones) {
      if (visit.visit_seconds) note(visit.zone, *visit.visit_seconds, Type::visit);
    }
  }

  std::optional<ClipRecorder::Clip> record(double from, double to) const {
    if (!run_->clips) return {};
    return run_->clips->record(from - run_->pre_roll, from, to + run_->post_roll);
  }

  // Takes what was kept for a visit, and copies what was kept for the other types.
  Evidence evidence_for(const SceneEvent& event) const {
    Subject* subject = event.track_id ? run_->subjects.find(*event.track_id) : nullptr;
    if (!subject) return {};
    auto found = subject->places.find(event.zone);
    Evidence evidence;
    if (found != subject->places.end()) {
      evidence = found->second;
      if (event.type == Type::visit) subject->places.erase(found);
    }
    if (!evidence.best) evidence.best = subject->places[""].best;
    return evidence;
  }

  // `view` is null at the end of the stream.
  void save(const SceneEvent& event, const SnapshotCamera::View* view) {
    Run& run = *run_;
    Evidence evidence = evidence_for(event);
    if (!run.types.contains(event.type)) return;
    const bool is_span = event.type == Type::visit || event.type == Type::track;
    const double end =
        run.time.steady_seconds - std::max(run.time.stream_seconds() - event.end_seconds, 0.0);
    const double moment = is_span ? end - event.duration_seconds : end;
    if (!is_span || !evidence.clip) evidence.clip = record(moment, end);
    if (!evidence.best && view) evidence.best = SnapshotCamera().take(*view, box_of(picture()), 0);

    const std::string name = RecordFolder::new_name(name_of(event.type));
    Json fields{{"version", kRecordVersion}, {"system_timestamp", utc_text(g_get_real_time())}};
    if (const std::string source = setting(source_); !source.empty()) fields["source"] = source;
    fields["event"] = event_json(event);
    if (const auto& shot = evidence.best) {
      write(name + ".jpg", shot->jpeg());
      fields["snapshot"] = {{"file", name + ".jpg"},
                            {"time_sec", std::round(shot->stream_seconds * 1000) / 1000},
                            {"part", rectangle(shot->part)},
                            {"box", rectangle(whole_pixels(shot->box))}};
    }
    if (const auto& clip = evidence.clip) {
      fields["clip"] = {
          {"file", clip->name},
          {"offset_sec", std::round(std::max(moment - clip->start, 0.0) * 1000) / 1000}};
    }
    const std::string text = fields.dump(-1, ' ', false, Json::error_handler_t::replace);
    write(name + ".json", text + "\n");
    GstStructure* content =
        gst_structure_new(kRecordMessage, "json", G_TYPE_STRING, text.c_str(), nullptr);
    gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), content));
  }

  void write(const std::string& name, std::string_view bytes) const {
    RecordFolder::File file(run_->folder, name);
    file.append(bytes);
    file.publish();
  }

  std::string location_;
  std::string event_types_;
  std::string source_;
  bool saves_clips_ = false;
  bool stops_on_error_ = false;
  float pre_roll_ = 0;
  float post_roll_ = 0;
  float max_clip_seconds_ = 0;
  uint64_t size_limit_ = 0;
  unsigned buffer_limit_ = 0;

  std::unique_ptr<Run> run_;
  double last_packet_seconds_ = 0;
};

}  // namespace

bool register_record(GstPlugin* plugin) { return register_element<Recorder>(plugin); }

}  // namespace clnn::gst
