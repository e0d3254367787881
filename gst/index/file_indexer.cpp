#include "gst/index/file_indexer.h"

#include "engine/base/error.h"
#include "gst/files/add_element.h"
#include "gst/files/file_digest.h"
#include "gst/files/file_kind.h"
#include "gst/support/as_text.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;

constexpr GstClockTime kPollTime = 100 * GST_MSECOND;
// Most demuxers end the stream after their error, but not all.
constexpr int kPollsAfterDamage = 50;

// What is in the index is still decoded, but costs no inference.
GstPadProbeReturn drop_if_indexed(GstPad* pad, GstPadProbeInfo* info, gpointer done_seconds) {
  const auto event = adopt(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  if (segment == nullptr || segment->format != GST_FORMAT_TIME) return GST_PAD_PROBE_REMOVE;
  const GstClockTime time =
      gst_segment_to_stream_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(info->data));
  return static_cast<double>(time) / GST_SECOND <= *static_cast<double*>(done_seconds)
             ? GST_PAD_PROBE_DROP
             : GST_PAD_PROBE_REMOVE;
}

std::optional<double> fraction_done(GstElement* pipeline) {
  gint64 position = 0;
  gint64 duration = 0;
  if (!gst_element_query_position(pipeline, GST_FORMAT_TIME, &position) ||
      !gst_element_query_duration(pipeline, GST_FORMAT_TIME, &duration) || duration <= 0) {
    return {};
  }
  return static_cast<double>(position) / static_cast<double>(duration);
}

void stop(const Ref<GstElement>& pipeline) {
  if (pipeline) gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}

}  // namespace

PromptedModel model_for(const IndexOptions& options, const Database& database) {
  if (!options.files.model.empty()) return options.files;
  std::optional<PromptedModel> files = index_model(database);
  require(files.has_value(),
          "the index in {} is empty. Add videos to it with clnn index --model MODEL, where MODEL "
          "is SigLIP or CLIP",
          options.folder.string());
  if (!options.files.text_model.empty()) files->text_model = options.files.text_model;
  return *files;
}

FileIndexer::FileIndexer(IndexOptions options, fs::path detector, double interval_seconds)
    : options_(std::move(options)),
      detector_(std::move(detector)),
      interval_seconds_(interval_seconds),
      database_(options_.folder) {
  require(interval_seconds >= 0 && interval_seconds <= 86400,
          "the interval must be from 0 to 86400 seconds");
  options_.files = model_for(options_, database_);
  require_index_model(database_, options_.files, false);
}

FileIndexer::~FileIndexer() { stop(last_); }

Ref<GstElement> FileIndexer::make_pipeline(const fs::path& file,
                                           const IndexedSource& source) const {
  auto pipeline = sink_reference(gst_pipeline_new(nullptr));
  GstElement* last = nullptr;
  const auto append = [&](const char* factory,
                          std::initializer_list<std::pair<const char*, std::string>> settings) {
    GstElement* element = add_element(GST_BIN(pipeline.get()), factory);
    for (const auto& [name, value] : settings) set(element, name, value);
    require(last == nullptr || gst_element_link(last, element), "cannot link {}", factory);
    last = element;
  };
  append("clfilesrc", {{"location", file}});
  gst_pad_add_probe(adopt(gst_element_get_static_pad(last, "src")).get(), GST_PAD_PROBE_TYPE_BUFFER,
                    drop_if_indexed, new double(source.seconds),
                    [](gpointer seconds) { delete static_cast<double*>(seconds); });
  if (!detector_.empty()) append("cldetect", {{"model", detector_}, {"device", options_.device}});
  if (!detector_.empty() && photo_format_in(file).empty()) append("cltrack", {});
  append("clindex", {{"model", options_.files.model},
                     {"text-model", options_.files.text_model},
                     {"device", options_.device},
                     {"location", options_.folder},
                     {"file", file},
                     {"interval", fmt::format("{}", interval_seconds_)}});
  append("fakesink", {{"async", "false"}});
  return pipeline;
}

bool FileIndexer::play(GstElement* pipeline,
                       const std::function<bool(std::optional<double>)>& goes_on) {
  const auto bus = adopt(gst_element_get_bus(pipeline));
  const auto source = share(GST_ELEMENT(g_list_last(GST_BIN_CHILDREN(pipeline))->data));
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  std::string damage;
  for (int polls_left = kPollsAfterDamage; polls_left > 0; polls_left -= damage.empty() ? 0 : 1) {
    const auto message = adopt(gst_bus_timed_pop_filtered(
        bus.get(), kPollTime, GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
    if (message && message->type == GST_MESSAGE_EOS) break;
    if (!goes_on(fraction_done(pipeline))) return false;
    if (!message || !damage.empty()) continue;
    damage = text_of(message.get());
    cannot_go_on_ = !gst_object_has_as_ancestor(message->src, GST_OBJECT(source.get()));
    if (cannot_go_on_ || GST_STATE(source.get()) < GST_STATE_PAUSED) break;
  }
  require(damage.empty(), "{}", damage);
  return true;
}

FileIndexer::Outcome FileIndexer::add(const fs::path& file,
                                      const std::function<bool(std::optional<double>)>& goes_on) {
  cannot_go_on_ = false;
  std::error_code absent;
  require(fs::is_regular_file(file, absent), "there is no such file");
  cannot_go_on_ = true;
  IndexedSource source = open_source(database_, fs::weakly_canonical(file), "[]", digest_of(file));
  if (!detector_.empty() && !source.has_objects) {
    restart_source(database_, source);
    source.has_objects = true;
    update_source(database_, source);
  }
  if (source.complete) return Outcome::unchanged;
  if (!embedder_) embedder_.emplace(Engine::open(options_.device), options_.files.model);
  cannot_go_on_ = false;

  Ref<GstElement> pipeline = make_pipeline(file, source);
  try {
    source.complete = play(pipeline.get(), goes_on);
  } catch (const Error& error) {
    stop(pipeline);
    std::string cause = error.what();
    if (const std::string name = file.string() + ": "; cause.starts_with(name))
      cause.erase(0, name.size());
    throw Error(cause);
  }
  stop(source.complete ? std::exchange(last_, pipeline) : pipeline);
  if (!source.complete) return Outcome::interrupted;
  update_source(database_, source);
  return source.seconds >= 0 ? Outcome::resumed : Outcome::indexed;
}

}  // namespace clnn::gst
