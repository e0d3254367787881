#include <unistd.h>

#include <atomic>
#include <optional>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "gst/base/metadata_element.h"
#include "gst/elements/elements.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/publish/broker.h"
#include "gst/publish/held_frame.h"
#include "gst/publish/line_file.h"
#include "gst/publish/result_format.h"
#include "gst/support/pipeline_graph.h"
#include "gst/support/secret_property.h"

namespace clnn::gst {
namespace {

// What a camera's own clock said, if rtspsrc has been asked to pass that on.
std::optional<uint64_t> sender_time_ns(GstBuffer* buffer) {
  constexpr uint64_t kNtpEpochToUnixEpoch = 2'208'988'800 * GST_SECOND;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(buffer, &state,
                                                          GST_REFERENCE_TIMESTAMP_META_API_TYPE)) {
    const auto* stamp = reinterpret_cast<GstReferenceTimestampMeta*>(meta);
    if (gst_structure_has_name(gst_caps_get_structure(stamp->reference, 0), "timestamp/x-ntp") &&
        stamp->timestamp >= kNtpEpochToUnixEpoch) {
      return stamp->timestamp - kNtpEpochToUnixEpoch;
    }
  }
  return {};
}

std::string first_line(const std::string& path) {
  const std::string file =
      with_context("password-file " + path, [&] { return read_file(path, 1); });
  const std::string_view text = without_byte_order_mark(file);
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

class Publish : public MetadataElement {
 public:
  explicit Publish(GstElement* element) : MetadataElement(element, Access::read) {}

  static ElementClass describe() {
    return {
        .name = "clpublish",
        .type_name = "GstClPublish",
        .title = "Result publisher",
        .classification = "Filter/Analyzer/Video",
        .description =
            "Sends results and events as JSON to a file, MQTT or Kafka, or writes tables",
        .sink_caps = any_video(),
        .source_caps = any_video(),
        .properties = {
            property(&Publish::method_, {"method", "Where results go"}, "GstClnnPublishMethod",
                     {{Method::file, "file", "JSON Lines to file-path"},
                      {Method::mqtt, "mqtt", "An MQTT broker"},
                      {Method::kafka, "kafka", "A Kafka cluster"}}),
            property(&Publish::format_, {"format", "What a file gets"}, "GstClnnPublishFormat",
                     {{Format::json, "json", "A JSON object for each frame"},
                      {Format::csv, "csv", "A row for each event, or totals for each period"},
                      {Format::mot, "mot", "MOTChallenge's row for each object"},
                      {Format::coco, "coco", "COCO's array of detection results"}}),
            property(&Publish::period_,
                     {"period", "With format=csv: write totals for every so many seconds"},
                     {0, 31 * 86400, 0}),
            property(&Publish::file_path_, {"file-path", "The file; standard output if not set"}),
            property(&Publish::append_,
                     {"append", "Continue the file; otherwise its lines move to a numbered name"},
                     false),
            property(&Publish::source_, {"source", "Text for the \"source\" field of every line"}),
            property(&Publish::tags_, {"tags", "JSON for the \"tags\" field of every line"}),
            property(
                &Publish::frames_, {"frames", "Which frames get a message", true},
                "GstClnnPublishFrames",
                {{Frames::all, "all", "Every frame"},
                 {Frames::results, "results", "Those in which something was found"},
                 {Frames::events, "events", "Those with an event, or a new count of clzones"}}),
            property(&Publish::end_line_,
                     {"end-line", "Give the events of a file's end a line of their own"}, false),
            property(&Publish::add_tensor_data_,
                     {"add-tensor-data", "Add raw tensors, masks and embeddings"}, false),
            property(&Publish::add_system_timestamp_,
                     {"add-system-timestamp", "Add the wall-clock time", true}, true),
            address_property(&Publish::address_, {"address", "The broker, as host:port"}),
            property(&Publish::topic_, {"topic", "The topic at the broker"}),
            secret_property(&Publish::username_, {"username", "The user at the broker"}),
            secret_property(&Publish::password_, {"password", "That user's password"}),
            property(&Publish::password_file_,
                     {"password-file", "A file whose first line is the password"}),
            property(&Publish::tls_, {"tls", "Use TLS; any of the tls- files turns it on too"},
                     false),
            property(&Publish::ca_file_,
                     {"tls-ca-file", "PEM certificates to trust, in place of the system's"}),
            property(&Publish::certificate_file_,
                     {"tls-certificate-file", "This client's PEM certificate"}),
            property(&Publish::key_file_, {"tls-key-file", "That certificate's PEM key"}),
            secret_property(&Publish::key_password_, {"tls-key-password", "That key's password"}),
            property(&Publish::client_id_, {"mqtt-client-id", "Random if not set"}),
            property(&Publish::kafka_config_,
                     {"kafka-config", "A JSON file with settings for librdkafka"}),
            property(&Publish::buffer_limit_,
                     {"buffer-limit", "Bytes of messages that may wait for the broker"},
                     {1024, 1U << 30, 16U << 20}),
            property(&Publish::max_reconnect_interval_,
                     {"max-reconnect-interval", "The longest wait between attempts, in seconds"},
                     {1, 300, 5}),
            property(
                &Publish::drain_timeout_,
                {"drain-timeout", "Seconds that a stream waits for a broker that confirms nothing"},
                {0, 86400, 10}),
            property(&Publish::stats, {"stats", "Messages sent, waiting and dropped"}),
        }};
  }

  static void install_methods(gpointer element_class) {
    MetadataElement::install_methods(element_class);
    // stop() is called only when the streaming thread has returned, and that may be waiting.
    GST_ELEMENT_CLASS(element_class)->change_state = [](GstElement* element,
                                                        GstStateChange change) {
      if (change == GST_STATE_CHANGE_PAUSED_TO_READY) of<Publish>(element).allow_waiting(false);
      return GST_ELEMENT_CLASS(g_type_class_peek(base_type()))->change_state(element, change);
    };
  }

 private:
  enum class Method { file, mqtt, kafka };
  enum class Format { json, csv, mot, coco };
  enum class Frames { all, results, events };

  void start() override {
    formatter_ = make_formatter();
    events_ = {};
    last_.reset();
    may_wait_ = true;
    next_frame_ = 0;
    lines_written_ = 0;
    last_counts_.clear();
    live_.reset();
    change_setting(outbox_, {});
    if (setting(method_) != Method::file) return connect();
    require(setting(address_).empty(), "address is set, so set method to mqtt or kafka too");
    file_.emplace(setting(file_path_), setting(append_), formatter_->layout(), may_wait_);
  }

  std::unique_ptr<ResultFormat> make_formatter() const {
    const Format format = setting(format_);
    const unsigned period = setting(period_);
    require(period == 0 || format == Format::csv, "period is for totals. Set format=csv too.");
    if (format == Format::json) {
      return json_format({setting(source_), setting(tags_), setting(add_tensor_data_)});
    }
    require(setting(method_) == Method::file,
            "A broker gets JSON. The other formats are for files.");
    require(setting(frames_) == Frames::all || (format == Format::csv && period == 0),
            "This format needs every frame. Leave frames at all.");
    require(!setting(append_) || format != Format::coco,
            "A COCO file is one array, and cannot be continued. Leave append at false.");
    if (format == Format::mot) return mot_format();
    if (format == Format::coco) return coco_format();
    return period == 0 ? event_csv_format(setting(source_))
                       : totals_csv_format(setting(source_), period);
  }

  void connect() {
    const BrokerOptions options = broker_options();
    const bool mqtt = setting(method_) == Method::mqtt;
    BrokerSession session = mqtt ? mqtt_session(options) : kafka_session(options);
    change_setting(outbox_,
                   std::make_shared<Outbox>(
                       fmt::format("the {} broker {}", mqtt ? "MQTT" : "Kafka", options.address),
                       setting(buffer_limit_), std::chrono::seconds(setting(drain_timeout_)),
                       [this](GstMessageType type, const std::string& text) { post(type, text); }));
    link_.emplace(std::move(session), outbox_, options.max_reconnect_interval);
  }

  BrokerOptions broker_options() const {
    BrokerOptions options{
        .address = setting(address_),
        .topic = setting(topic_),
        .client_id = setting(client_id_),
        .key = setting(source_),
        .kafka_config = setting(kafka_config_),
        .username = setting(username_),
        .password = setting(password_),
        .tls = setting(tls_),
        .ca_file = setting(ca_file_),
        .certificate_file = setting(certificate_file_),
        .key_file = setting(key_file_),
        .key_password = setting(key_password_),
        .max_reconnect_interval = std::chrono::seconds(setting(max_reconnect_interval_))};
    require(!options.address.empty() && !options.topic.empty(),
            "A broker needs the properties address and topic");
    if (options.address.ends_with('/')) options.address.pop_back();
    std::erase(options.address, ' ');
    require(options.address == without_credentials(options.address),
            "address must be like host:port, with no credentials and no path. To log in, set "
            "username and password-file.");
    if (options.key.empty()) options.key = OwnedString(gst_element_get_name(element())).get();
    if (const std::string path = setting(password_file_); !path.empty()) {
      options.password = first_line(path);
    }
    require(options.password.empty() || !options.username.empty(), "A password needs a username");
    require(options.certificate_file.empty() == options.key_file.empty(),
            "tls-certificate-file and tls-key-file go together");
    for (const std::string& path : {options.ca_file, options.certificate_file, options.key_file}) {
      if (path.empty()) continue;
      if (access(path.c_str(), R_OK) != 0) fail("Cannot read {}: {}", path, g_strerror(errno));
      options.tls = true;
    }
    return options;
  }

  void stop() override {
    // Elements upstream stop after this one, and have yet to close their visits and tracks.
    attempt([&] {
      write_end(is_pipeline_stopping(element()) ? events_.finish_now() : std::vector<SceneEvent>());
    });
    held_.stop();
    events_ = {};
    if (file_) attempt([&] { file_->close(); });
    file_.reset();
    link_.reset();
  }

  void observe(GstEvent* event) override {
    switch (GST_EVENT_TYPE(event)) {
      case GST_EVENT_FLUSH_START: return allow_waiting(false);
      case GST_EVENT_FLUSH_STOP: return allow_waiting(true);
      case GST_EVENT_STREAM_START:
        if (auto frame = held_.take()) send(*frame);
        return live_.reset();
      case GST_EVENT_EOS: return drain();
      default: return;
    }
  }

  void allow_waiting(bool allowed) {
    may_wait_ = allowed;
    if (const auto outbox = setting(outbox_)) outbox->allow_waiting(allowed);
  }

  void drain() {
    write_end(events_.finish());
    // A run in which no frame got a line has a result too, and the last run's must not pass for it.
    if (file_ && next_frame_ > 0) file_->begin();
    if (file_) file_->finish();
    if (const auto outbox = setting(outbox_)) outbox->drain();
  }

  void process(GstBuffer* buffer, const FrameTime& time) override {
    if (auto earlier = held_.take()) send(*earlier);
    PublishedFrame frame{.number = next_frame_++,
                         .timestamp_ns = time.stream_ns,
                         .sender_time_ns = sender_time_ns(buffer),
                         .resolution = picture(),
                         .objects = read_objects(buffer, picture()),
                         .results = read_frame_results(buffer, picture())};
    frame.events = events_.read(frame.objects, frame.results);
    if (setting(add_system_timestamp_)) frame.system_time_us = g_get_real_time();
    const bool live = is_live();
    const Record* record = stored_record(buffer);
    formatter_->look_at({.seconds = time.steady_seconds,
                         .is_live = live,
                         .stamps = record ? std::span(record->stamps) : std::span<const Stamp>()},
                        frame);
    last_ = {.number = frame.number,
             .timestamp_ns = frame.timestamp_ns,
             .resolution = picture(),
             .results = {.zones = frame.results.zones},
             .is_end = true};
    if (!is_wanted(frame)) return;
    // A file has one line for each frame, so its last one must take the events of the end.
    const bool may_get_events = !frame.results.event_marks.empty() &&
                                (!frame.results.live_tracks || !frame.results.live_tracks->empty());
    if (may_get_events && !live && setting(format_) == Format::json &&
        setting(frames_) != Frames::events && !setting(end_line_)) {
      return held_.hold(std::move(frame));
    }
    send(frame);
  }

  void write_end(std::vector<SceneEvent> events) {
    if (auto frame = held_.take()) {
      std::ranges::move(events, std::back_inserter(frame->events));
      send(*frame);
    } else if (last_ && !events.empty()) {
      last_->events = std::move(events);
      if (setting(add_system_timestamp_)) last_->system_time_us = g_get_real_time();
      send(*last_);
    }
    if (last_ && file_) send_lines(formatter_->closing());
  }

  void send(const PublishedFrame& frame) { send_lines(formatter_->lines(frame)); }

  void send_lines(std::vector<std::string> lines) {
    for (std::string& line : lines) {
      if (!file_) {
        outbox_->push(std::move(line), live_.value_or(false));
      } else {
        file_->write(line);
        ++lines_written_;
      }
    }
  }

  // Only a source that says so is live: waiting for the broker loses nothing.
  bool is_live() {
    if (!live_) {
      const auto query = adopt(gst_query_new_latency());
      if (!gst_pad_peer_query(GST_BASE_TRANSFORM_SINK_PAD(element()), query.get())) return false;
      gboolean live = FALSE;
      gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
      live_ = live;
    }
    return *live_;
  }

  bool is_wanted(const PublishedFrame& frame) {
    const Frames wanted = setting(frames_);
    if (wanted == Frames::all) return true;
    if (wanted == Frames::results) {
      if (!frame.events.empty()) return true;
      const Findings& found = frame.results.findings;
      return !frame.objects.empty() || !found.attributes.empty() || !found.segmentations.empty() ||
             !found.tensors.empty() || !found.maps.empty();
    }
    require(!frame.results.zones.empty() || !frame.results.event_marks.empty(),
            "frames=events needs cltrack, or zones or tripwires from clzones");
    std::vector<uint64_t> counts;
    for (const ZoneState& zone : frame.results.zones) {
      counts.insert(counts.end(), {zone.inside, zone.entered, zone.forward, zone.backward});
    }
    return std::exchange(last_counts_, counts) != counts || !frame.events.empty();
  }

  OwnedStructure stats() const {
    const auto outbox = setting(outbox_);
    const Outbox::Counts counts = outbox ? outbox->counts() : Outbox::Counts{lines_written_};
    return OwnedStructure(gst_structure_new("stats",                                   //
                                            "sent", G_TYPE_UINT64, counts.sent,        //
                                            "dropped", G_TYPE_UINT64, counts.dropped,  //
                                            "waiting", G_TYPE_UINT64, counts.waiting,  //
                                            "waiting-bytes", G_TYPE_UINT64, counts.waiting_bytes,
                                            nullptr));
  }

  Method method_{};
  Format format_{};
  unsigned period_ = 0;
  Frames frames_{};
  bool end_line_ = false;
  std::string file_path_;
  bool append_ = false;
  std::string source_;
  std::string tags_;
  bool add_tensor_data_ = false;
  bool add_system_timestamp_ = false;
  std::string address_;
  std::string topic_;
  std::string username_;
  std::string password_;
  std::string password_file_;
  bool tls_ = false;
  std::string ca_file_;
  std::string certificate_file_;
  std::string key_file_;
  std::string key_password_;
  std::string client_id_;
  std::string kafka_config_;
  unsigned buffer_limit_ = 0;
  unsigned max_reconnect_interval_ = 0;
  unsigned drain_timeout_ = 0;

  std::unique_ptr<ResultFormat> formatter_;
  EventReader events_;
  std::optional<PublishedFrame> last_;  // What a line for the end repeats of the last frame.
  uint64_t next_frame_ = 0;
  std::vector<uint64_t> last_counts_;
  std::optional<bool> live_;
  std::atomic<bool> may_wait_ = true;
  std::optional<LineFile> file_;
  std::atomic<uint64_t> lines_written_ = 0;
  std::shared_ptr<Outbox> outbox_;  // Other threads take it with setting(). It outlasts a stop.
  std::optional<BrokerLink> link_;
  HeldFrame held_{GST_BASE_TRANSFORM_SINK_PAD(element()),
                  [this](const PublishedFrame& frame) { attempt([&] { send(frame); }); }};
};

}  // namespace

bool register_publish(GstPlugin* plugin) { return register_element<Publish>(plugin); }

}  // namespace clnn::gst
