#include "gst/infer/inference_element.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/runtime/engine.h"
#include "gst/infer/picture_dump.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

// Every frame in flight costs the decoder a surface, and many streams fill a batch together. So one
// stream holds no more than this unless the user asks for larger batches.
constexpr int kDefaultMaxFramesInFlight = 16;

}  // namespace

Ref<GstCaps> InferenceElement::template_caps() { return FrameImporter::caps(ZeroCopy::automatic); }

Ref<GstCaps> InferenceElement::allowed_caps() const {
  if (setting(zero_copy_) == ZeroCopy::off) return FrameImporter::caps(ZeroCopy::off);
  return adopt(gst_pad_template_get_caps(gst_element_get_pad_template(element(), "sink")));
}

void InferenceElement::start() {
  settings_ = read_model_settings();
  user_labels_ = read_user_labels();
  dump_folder_ = setting(dump_input_);
  std::error_code error;
  if (!dump_folder_.empty()) std::filesystem::create_directories(dump_folder_, error);
  require(!error, "Cannot make the folder {}: {}. Check dump-input.", dump_folder_.string(),
          error.message());
  orientation_ = {};
  const std::lock_guard lock(statistics_mutex_);
  statistics_ = {};
}

void InferenceElement::stop() {
  importer_.reset();
  close_model();
  opened_.reset();
  engine_.close();
}

void InferenceElement::set_caps(GstCaps* caps) {
  info_ = parse_video_caps(caps);
  if (!opened_) open(caps);
}

void InferenceElement::open(const GstCaps* caps) {
  const std::shared_ptr<Engine> engine =
      engine_.open(setting(device_), has_feature(caps, kVaMemoryFeature));
  const OpenedModel model = open_model(engine, settings_);
  const bool sized_by_user = settings_.batch_size > 0 || settings_.batches_in_flight > 0;
  set_frames_in_flight(
      std::clamp(model.capacity, 2, sized_by_user ? INT_MAX : kDefaultMaxFramesInFlight));
  importer_.emplace(*this, engine, setting(zero_copy_));
  opened_ = model;

  const DeviceInfo& device = engine->info();
  const char* precision = model.precision == Precision::fp16 ? "fp16" : "fp32";
  post(GST_MESSAGE_INFO, fmt::format("Running {} on {} ({}) in {}", settings_.path.string(),
                                     device.name, device.platform, precision));
  if (!user_labels_.empty() && std::ssize(user_labels_) != model.class_count) {
    post(GST_MESSAGE_WARNING,
         fmt::format("There are {} labels for the {} classes of {}. A class with no label is "
                     "named by its number.",
                     user_labels_.size(), model.class_count, settings_.path.string()));
  }
  if (!user_labels_.empty()) opened_->labels = user_labels_;
  const std::lock_guard lock(statistics_mutex_);
  statistics_.device = device.name;
  statistics_.precision = precision;
}

void InferenceElement::observe(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) orientation_ = {};
  if (GST_EVENT_TYPE(event) != GST_EVENT_TAG) return;
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  const char* orientation = nullptr;
  if (gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &orientation)) {
    orientation_ = parse_orientation(orientation);
  }
}

void InferenceElement::propose_allocation(GstQuery* query) {
  if (importer_) importer_->propose_allocation(sink_pad(), query);
}

Work InferenceElement::submit(Ref<GstBuffer>& buffer) {
  require(importer_.has_value(), "A buffer came before any caps. Set caps on the source.");
  const Ref<GstBuffer> input = buffer;
  buffer = importer_->for_downstream(input, info_);
  std::unique_lock lock(statistics_mutex_);
  const uint64_t number = statistics_.frames++;
  lock.unlock();
  if (number % setting(inference_interval_) != 0) return {};

  const VisibleArea area = visible_area(input.get(), info_);
  Frame frame{.size = area.stored,
              .format = pixel_format(info_),
              .orientation = orientation_,
              .pixel_aspect = info_.par_n > 0 ? static_cast<double>(info_.par_n) / info_.par_d : 1};
  const Import import = importer_->import(input.get(), info_, frame);
  lock.lock();
  ++statistics_.frames_by_route[import.route];
  statistics_.host_copy_bytes += import.host_copy_bytes;
  lock.unlock();
  return infer({.request = {.frame = std::move(frame),
                            .region = area.shown,
                            .stream = element(),
                            .keep_picture = !dump_folder_.empty()},
                .picture = area.picture,
                .number = number});
}

std::string InferenceElement::label(int class_index) const {
  const bool named = opened_ && class_index >= 0 && class_index < std::ssize(opened_->labels) &&
                     !opened_->labels[class_index].empty();
  return named ? opened_->labels[class_index] : fmt::format("{}", class_index);
}

void InferenceElement::account_for(const Job& job, uint64_t frame_number) {
  if (opened_ && !dump_folder_.empty()) {
    const OwnedString name(gst_element_get_name(element()));
    g_strdelimit(name.get(), "/", '_');
    write_png(dump_folder_ / fmt::format("{}-{:06}.png", name.get(), frame_number), job.picture,
              opened_->input);
  }
  const std::lock_guard lock(statistics_mutex_);
  ++statistics_.inferred_frames;
  statistics_.host_copy_bytes += job.host_copy_bytes;
  if (statistics_.last_batch != job.batch_number) ++statistics_.batches;
  statistics_.last_batch = job.batch_number;
}

OwnedStructure InferenceElement::statistics() const {
  const std::lock_guard lock(statistics_mutex_);
  OwnedStructure result(gst_structure_new("stats",                                              //
                                          "device", G_TYPE_STRING, statistics_.device.c_str(),  //
                                          "precision", G_TYPE_STRING, statistics_.precision.c_str(),
                                          nullptr));
  const auto count = [&](const char* name, guint64 value) {
    gst_structure_set(result.get(), name, G_TYPE_UINT64, value, nullptr);
  };
  count("frames", statistics_.frames);
  count("inferred-frames", statistics_.inferred_frames);
  count("batches", statistics_.batches);
  count("delay", typical_delay());
  count("host-copy-bytes", statistics_.host_copy_bytes);
  // Every route is there, so that readers need no test for a missing field.
  for (int i = 0; i <= static_cast<int>(Route::host_copy); ++i) {
    const auto found = statistics_.frames_by_route.find(Route{i});
    count(fmt::format("frames-{}", route_name(Route{i})).c_str(),
          found == statistics_.frames_by_route.end() ? 0 : found->second);
  }
  return result;
}

}  // namespace clnn::gst
