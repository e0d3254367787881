#include "gst/infer/inference_element.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/base/error.h"
#include "engine/vision/placement.h"
#include "gst/infer/picture_dump.h"
#include "gst/memory/frame_caps.h"
#include "gst/meta/gather.h"
#include "gst/support/gl_context.h"
#include "gst/support/peer_context.h"
#include "gst/video/unpacked_frame.h"

namespace clnn::gst {
namespace {

constexpr int kStreamsAtFullDepth = 4;
constexpr int kSmallCropSide = 256;
constexpr guint64 kRunsInBatchFill = 32;
// Skipped frames wait for the one before them, and must not block the source meanwhile.
constexpr int kFramesInFlightWithoutBlocking = 32;

void stamp(GstBuffer* buffer, Size picture, const GstElement* element, const LoadedModel& model,
           bool skipped_for_lag) {
  const bool gives_mattes = model.description().map_kind == MapKind::matte;
  Gathered gathered = gather(buffer, picture);
  gathered.record.stamps.push_back({element, model.classes().vocabulary(), gives_mattes});
  gathered.record.skipped_for_lag |= skipped_for_lag && model.description().task == Task::detect;
  gathered.record.matte_skipped_for_lag |= skipped_for_lag && gives_mattes;
  commit(buffer, std::move(gathered));
}

std::string announcement(const LoadedModel& model, const DeviceInfo& device) {
  const ModelDescription& description = model.description();
  return fmt::format("Running {} on {} ({}) in {}, with {}{}: {}",
                     model.settings().options.model.string(), device.name, device.platform,
                     name_of(model.model().precision()),
                     description.preset.empty() ? "" : "preset=" + description.preset + " ",
                     to_string(description.recipe), reason_for(description));
}

Rect moved(const Rect& rect, int x, int y) {
  return {rect.x + x, rect.y + y, rect.width, rect.height};
}

// For a model whose input follows the picture. There are few sizes, as each is a program to build.
std::optional<Size> room_for(const std::vector<Region>& regions) {
  double longest = 0;  // A turned box may lie along its crop's diagonal.
  for (const Region& region : regions) {
    for (const Crop& crop : region.crops)
      longest = std::max(longest, std::hypot(crop.rect.width, crop.rect.height));
  }
  for (const int side : {kSmallCropSide, 2 * kSmallCropSide}) {
    if (longest <= side) return Size{side, side};
  }
  return {};
}

double pixel_aspect(const GstVideoInfo& info) {
  return info.par_n > 0 ? static_cast<double>(info.par_n) / info.par_d : 1;
}

}  // namespace

Ref<GstCaps> InferenceElement::allowed_caps() const {
  if (setting(zero_copy_) == ZeroCopy::off) return with_unpackable(supported_caps());
  return with_unpackable(inference_caps(resolve_selector(setting(device_)) == "gles"));
}

bool InferenceElement::answer_context_query(GstPad* pad, GstQuery* query) const {
  if constexpr (CLNN_HAS_GL) {
    if (pad == sink_pad() && resolve_selector(setting(device_)) == "gles" &&
        offer_gl_display(element(), query))
      return true;
  }
  // A display that the application or a sink has comes first.
  if (pad == sink_pad() && is_for_va_display(query)) {
    if (gst_pad_query_default(pad, GST_OBJECT(element()), query)) return true;
    return !application_context(element(), VaDisplay::kContextType) && offer_va_display(query);
  }
  return engine_slot_.answer(query);
}

void InferenceElement::start() {
  model_was_set_ = false;
  first_settings_ = read_model_settings();
  region_choice_ = read_region_choice();
  // The results of the others ride on the objects of a detector, which has its own stamp. An
  // overlay must know of mattes also while there is no object.
  stamps_ = task_ == Task::detect || task_ == Task::map || !region_choice_.of_objects;
  crop_room_ = Size{kSmallCropSide, kSmallCropSide};
  upstream_ = {};
  wanted_.clear();
  if (region_choice_.of_objects) {
    wanted_.push_back({region_choice_.labels.empty() ? "inference-region=roi-list" : "object-class",
                       region_choice_.labels});
  }
  lag_watch_ = {};
  must_look_ = true;
  dump_folder_ = setting(dump_input_);
  std::error_code error;
  if (!dump_folder_.empty()) std::filesystem::create_directories(dump_folder_, error);
  require(!error, "Cannot make the folder {}: {}. Check dump-input.", dump_folder_.string(),
          error.message());
  stream_orientation_ = {};
  orientation_ = {};
  statistics_.update([](Counts& counts) { counts = {}; });
}

void InferenceElement::stop() {
  model_slot_.clear();
  importer_.reset();
  running_.clear();
  state_.reset();
  motion_gate_.reset();
  last_look_ = {};
  change_setting(vocabulary_, {});
  engine_.reset();
  engine_slot_.close();
}

void InferenceElement::cancel() {
  if (const auto current = model()) current->model().cancel(element());
}

Contribution InferenceElement::contribution() const {
  Contribution given{.stamps = stamps_};
  if (task_ != Task::detect) return given;
  given.objects = Contribution::Objects::of_vocabulary;
  given.vocabulary = setting(vocabulary_);
  return given;
}

// The model.

void InferenceElement::set_caps(GstCaps* caps) {
  const GstVideoInfo old = std::exchange(info_, parse_video_caps(caps));
  must_look_ |= old.width != info_.width || old.height != info_.height;
  lag_watch_.set_caps(caps);
  const Rect allowed = region_choice_.limit({0, 0, info_.width, info_.height});
  require(allowed.width > 0 && allowed.height > 0, "roi lies outside the frame, which is {} x {}.",
          info_.width, info_.height);
  if (!importer_) open(caps);
}

void InferenceElement::open(const GstCaps* caps) {
  engine_ = engine_slot_.open_for(setting(device_), caps);
  use(std::make_shared<LoadedModel>(engine_, first_settings_, expected_picture()));
  most_frames_ = INT_MAX;
  most_frames_ = frames_to_hold();
  set_frames_in_flight(most_frames_);
  importer_.emplace(*this, engine_, setting(zero_copy_));
}

// Every frame in flight costs the decoder a surface, and many streams fill a batch together. So the
// more there are, the fewer frames each holds.
int InferenceElement::frames_to_hold() const {
  if (setting(no_block_)) return kFramesInFlightWithoutBlocking;
  const auto current = model();
  const int alone = current->model().capacity();
  return std::max(std::min({alone, kStreamsAtFullDepth * alone / current->users(), most_frames_}),
                  2);
}

std::optional<Size> InferenceElement::expected_picture() const {
  if (region_choice_.of_objects) return crop_room_;
  const Rect region = region_choice_.limit({0, 0, info_.width, info_.height});
  Size size = crop_size({region.width, region.height});
  size.width = static_cast<int>(std::clamp(size.width * pixel_aspect(info_), 1.0, 1e6));
  if (orientation_.quarter_turns % 2 != 0) std::swap(size.width, size.height);
  return size;
}

void InferenceElement::use(std::shared_ptr<const LoadedModel> next) {
  post(GST_MESSAGE_INFO, announcement(*next, engine_->info()));
  statistics_.update([&](Counts& counts) {
    counts.device = engine_->info().name;
    counts.precision = name_of(next->model().precision());
    counts.model = next->settings().options.model;
    counts.last_batch.reset();
  });
  change_setting(vocabulary_, next->classes().vocabulary());
  model_slot_.use(engine_, std::move(next));
  forget_frames();
}

void InferenceElement::follow_model_property() {
  try {
    if (auto next = model_slot_.take_built()) use(std::move(next));
  } catch (const std::exception& error) {
    post(GST_MESSAGE_WARNING, fmt::format("The old model goes on running. {}", error.what()));
  }
  if (model_slot_.is_building() || !model_was_set_.exchange(false)) return;
  model_slot_.start_building([this, picture = expected_picture()] {
    return std::make_shared<const LoadedModel>(engine_, read_model_settings(), picture);
  });
}

// Frames.

void InferenceElement::observe(GstEvent* event) {
  stream_orientation_.observe(event);
  upstream_.observe(event);
  must_look_ |= GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START;
  if (GST_EVENT_TYPE(event) != GST_EVENT_SEGMENT) return;
  lag_watch_.start_segment(event);
  must_look_ = true;
  forget_frames();
}

void InferenceElement::propose_allocation(GstQuery* query) {
  if (importer_) importer_->propose_allocation(sink_pad(), query);
}

// A CPU does one thing at a time. On a GPU, the next frame is prepared while one runs.
bool InferenceElement::is_behind() {
  return running_.size() >= (engine_->info().is_cpu() ? 1U : 2U);
}

Work InferenceElement::submit(Ref<GstBuffer>& buffer) {
  require(importer_.has_value(), "A buffer came before any caps. Set caps on the source.");
  const Ref<GstBuffer> input = buffer;
  buffer = importer_->for_downstream(input, info_);
  const uint64_t number = statistics_.update([](Counts& counts) { return counts.frames++; });
  // The tag that turns the picture comes after the caps.
  orientation_ = stream_orientation_.get(sink_pad());
  if (number == 0 && !model()->model().suits(expected_picture()))
    use(std::make_shared<LoadedModel>(engine_, first_settings_, expected_picture()));
  const VisibleArea area = visible_area(input.get(), info_);
  const Size picture{area.picture.width, area.picture.height};
  const Rect shown = moved(area.shown, -area.picture.x, -area.picture.y);
  std::vector<Region> regions = region_choice_.regions(input.get(), picture, shown);
  if (!regions.empty()) crop_room_ = room_for(regions);
  follow_model_property();
  model_slot_.follow_size(expected_picture());
  if (region_choice_.of_objects) upstream_.check(sink_pad(), input.get(), wanted_);
  set_frames_in_flight(frames_to_hold());

  const auto pass = std::make_shared<Pass>(model(), picture, number);
  pass->selection = pass->model->default_selection();
  if (const float threshold = setting(threshold_); threshold >= 0)
    pass->selection.threshold = threshold;
  if (const float overlap = setting(iou_threshold_); overlap >= 0)
    pass->selection.iou_threshold = overlap;
  std::erase_if(running_, std::mem_fn(&Event::done));
  const bool is_late = lag_watch_.is_late(
      sink_pad(), input.get(), take_time_held_up(),
      std::chrono::nanoseconds(running_.empty() ? 0 : typical_delay()), setting(max_lag_));
  const bool is_passed_over =
      number % setting(inference_interval_) != 0 || (setting(no_block_) && is_behind());
  if (must_look_) {
    state_ = new_recurrent_state();
    last_look_ = {};
  }
  pass->skipped = !std::exchange(must_look_, false) && (is_passed_over || is_late);
  pass->shown = shown;
  pass->orientation = orientation_;
  pass->regions = std::move(regions);
  if (pass->skipped) {
    for (Region& region : pass->regions) region.crops.clear();
    statistics_.update([](Counts& counts) { ++counts.skipped_frames; });
  }

  const Attach attach = plan(*pass);
  const bool runs =
      std::ranges::any_of(pass->regions, [](const Region& each) { return !each.crops.empty(); });
  const Event done = runs ? run_crops(input.get(), area, *pass) : Event();
  if (runs && !pass->is_still) running_.push_back(done);
  if (!attach && !stamps_) return {};
  // Then the user's own skipping no longer bounds the time between two looks.
  const bool skipped_for_lag = pass->skipped && is_late;
  return {done,
          [this, pass, attach, runs, skipped_for_lag, picture = area.picture](GstBuffer* writable) {
            if (runs) decode_crops(*pass, picture);
            if (stamps_) stamp(writable, pass->picture, element(), *pass->model, skipped_for_lag);
            if (attach) attach(writable, *pass);
          },
          runs && !pass->is_still};
}

Frame InferenceElement::import_frame(GstBuffer* buffer, Size stored) {
  std::optional<UnpackedFrame> unpacked;
  if (needs_unpacking(info_)) {
    require(setting(zero_copy_) != ZeroCopy::require,
            "zero-copy is require, but {} frames must be unpacked on the host. Ask the source for "
            "another format; zero-copy=auto allows the copy.",
            GST_VIDEO_INFO_NAME(&info_));
    buffer = unpacked.emplace(buffer, info_).buffer();
  }
  const GstVideoInfo& info = unpacked ? unpacked->info() : info_;
  Frame frame{.size = stored,
              .format = pixel_format(info),
              .orientation = orientation_,
              .pixel_aspect = pixel_aspect(info_)};
  const Import import = importer_.value().import(buffer, info, frame);
  statistics_.update([&](Counts& counts) {
    ++counts.frames_by_route[unpacked ? Route::host_copy : import.route];
    counts.host_copy_bytes += import.host_copy_bytes + (unpacked ? info.size : 0);
  });
  return frame;
}

Event InferenceElement::run_crops(GstBuffer* buffer, const VisibleArea& area, Pass& pass) {
  Frame frame = import_frame(buffer, area.stored);
  const float motion_threshold = setting(motion_threshold_);
  if (motion_threshold == 0) {
    last_look_ = {};
    return start_crops(std::move(frame), area, pass);
  }
  auto crops = pass.regions | std::views::transform(&Region::crops) | std::views::join;
  const bool asks_the_same =
      last_look_.model == pass.model && last_look_.threshold == pass.selection.threshold &&
      std::ranges::equal(crops, last_look_.crops, {}, &Crop::rect, &Crop::rect);
  if (!motion_gate_) motion_gate_.emplace(engine_);
  if (!asks_the_same) motion_gate_->forget();
  const Rect watched = moved(region_choice_.limit(pass.shown), area.picture.x, area.picture.y);
  pass.is_still = !motion_gate_->has_changed(frame, watched, motion_threshold);
  if (pass.is_still) {
    for (auto earlier = last_look_.crops.begin(); Crop & crop : crops) crop.job = earlier++->job;
    return last_look_.done;
  }
  last_look_ = {
      pass.model, pass.selection.threshold, {}, start_crops(std::move(frame), area, pass)};
  for (const Crop& crop : crops) last_look_.crops.push_back(crop);
  return last_look_.done;
}

Event InferenceElement::start_crops(Frame frame, const VisibleArea& area, Pass& pass) {
  // Held until all are submitted, so that the crops of a frame share a batch and an upload.
  const bool several = pass.regions.size() > 1 || pass.regions[0].crops.size() > 1;
  UserEvent submitted;
  if (several) frame.ready = when_all({frame.ready, submitted.event()});
  std::vector<Event> events;
  for (Region& region : pass.regions) {
    for (Crop& crop : region.crops) {
      Request request{.frame = frame,
                      .region = moved(crop.rect, area.picture.x, area.picture.y),
                      .threshold = pass.selection.threshold,
                      .stream = element(),
                      .keep_picture = !dump_folder_.empty(),
                      .rotated = crop.rotated,
                      // Objects and tiles are not one series of pictures.
                      .state = several || region.object ? nullptr : state_,
                      .prompts = pass.selection.prompts};
      if (request.rotated) {
        request.rotated->centre.x += static_cast<float>(area.picture.x);
        request.rotated->centre.y += static_cast<float>(area.picture.y);
      }
      crop.job = pass.model->model().submit(std::move(request));
      events.push_back(crop.job->done);
    }
  }
  submitted.set();
  return several ? when_all(events) : events[0];
}

void InferenceElement::decode_crops(Pass& pass, const Rect& picture) {
  size_t count = 0;
  for (Region& region : pass.regions) {
    for (Crop& crop : region.crops) {
      const Job& job = *crop.job;
      crop.results = pass.model->model().decode(job, pass.selection, picture.x, picture.y);
      if (pass.is_still) continue;
      require(job.host_copy_bytes == 0 || setting(zero_copy_) != ZeroCopy::require,
              "zero-copy is require, but {} could not read a frame where it lies in system memory. "
              "zero-copy=auto allows the copy.",
              engine_->info().name);
      if (!dump_folder_.empty()) dump(pass, job, count);
      ++count;
      statistics_.update([&](Counts& counts) {
        ++counts.regions;
        counts.batch_fill += (job.batch_fill - counts.batch_fill) /
                             static_cast<double>(std::min(counts.regions, kRunsInBatchFill));
        counts.host_copy_bytes += job.host_copy_bytes;
        if (std::exchange(counts.last_batch, job.batch_number) != job.batch_number)
          ++counts.batches;
      });
    }
  }
  statistics_.update(
      [&](Counts& counts) { ++(pass.is_still ? counts.still_frames : counts.inferred_frames); });
}

void InferenceElement::dump(const Pass& pass, const Job& job, size_t crop_number) const {
  const OwnedString name(gst_element_get_name(element()));
  g_strdelimit(name.get(), "/", '_');
  const bool alone = !pass.regions[0].object && pass.regions[0].crops.size() == 1;
  write_png(dump_folder_ / fmt::format("{}-{:06}{}.png", name.get(), pass.number,
                                       alone ? "" : fmt::format("-{:03}", crop_number)),
            job.picture, pass.model->description().recipe.input);
}

}  // namespace clnn::gst
