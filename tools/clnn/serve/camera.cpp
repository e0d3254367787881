#include "tools/clnn/serve/camera.h"

#include "engine/base/error.h"
#include "gst/files/file_digest.h"
#include "gst/site/stage_settings.h"
#include "gst/support/as_text.h"
#include "gst/support/back_off.h"

namespace clnn::tool {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestRetry = 30s;
constexpr auto kRateWindow = 4s;
constexpr auto kSilenceOfAnOutage = 10s;
constexpr auto kWarningShownFor = 30s;
constexpr auto kTimeBetweenViews = 60ms;

void reset_property(GstElement* element, const std::string& name) {
  GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name.c_str());
  g_object_set_property(G_OBJECT(element), name.c_str(), g_param_spec_get_default_value(spec));
}

std::vector<std::string> changed_settings(const gst::Stage& a, const gst::Stage& b) {
  std::vector<std::string> names;
  for (const gst::Stage* stage : {&a, &b}) {
    for (const auto& [name, setting] : stage->settings) {
      if (a.value(name) != b.value(name) && std::ranges::count(names, name) == 0)
        names.push_back(name);
    }
  }
  return names;
}

}  // namespace

Camera::Camera(gst::CameraSetup setup, StoreWriter& store, std::filesystem::path data,
               std::unique_ptr<Camera> predecessor)
    : name_(setup.name),
      plays_once_(setup.is_file() && !setup.loops),
      loops_(setup.loops),
      store_(store),
      data_(std::move(data)),
      predecessor_(std::move(predecessor)),
      setup_(std::move(setup)),
      thread_([this] { run(); }) {}

Camera::~Camera() { request_stop(); }

void Camera::request_stop() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  stopped_.notify_all();
  if (pipeline_ != nullptr)
    gst_bus_post(pipeline_->bus(),
                 gst_message_new_application(nullptr, gst_structure_new_empty("stop")));
}

bool Camera::has_stopped() const {
  const std::lock_guard lock(mutex_);
  return has_stopped_;
}

bool Camera::adjust(const gst::CameraSetup& setup) {
  const std::lock_guard lock(mutex_);
  const bool is_live =
      setup.loops == loops_ &&
      std::ranges::equal(setup_.stages, setup.stages, [](const gst::Stage& a, const gst::Stage& b) {
        return a.element == b.element &&
               std::ranges::all_of(changed_settings(a, b), [&](const std::string& name) {
                 return gst::changes_while_playing(a.element, name);
               });
      });
  if (!is_live) return false;
  for (size_t i = 0; pipeline_ != nullptr && i < setup.stages.size(); ++i) {
    for (const std::string& name : changed_settings(setup_.stages[i], setup.stages[i])) {
      const std::string value = setup.stages[i].value(name);
      value.empty() ? reset_property(pipeline_->element(i), name)
                    : gst::set(pipeline_->element(i), name.c_str(), value);
    }
  }
  setup_ = setup;
  return true;
}

Camera::Status Camera::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

void Camera::want_frame(std::function<void(Shot)> take) {
  const std::lock_guard lock(mutex_);
  if (status_.state == State::finished && last_of_file_.frame) return take(last_of_file_);
  viewer_ = std::move(take);
}

void Camera::see(const Shot& shot, const std::vector<gst::ZoneState>& zones) {
  const std::lock_guard lock(mutex_);
  last_frame_ = Clock::now();
  ++status_.frames;
  status_.picture = {shot.info.width, shot.info.height};
  status_.orientation = shot.orientation;
  if (status_.inside.size() > zones.size()) status_.inside.clear();
  for (const gst::ZoneState& zone : zones) {
    if (zone.kind == gst::ZoneState::Kind::zone) status_.inside[zone.id] = zone.inside;
  }
  if (status_.state != State::running && !is_away_) {
    if (status_.state != State::starting) status_.problem.clear();
    status_.state = State::running;
  }
  if (plays_once_) last_of_file_ = shot;
  if (!viewer_ || last_frame_ < next_view_) return;
  next_view_ = last_frame_ + kTimeBetweenViews;
  std::exchange(viewer_, {})(shot);
}

void Camera::report(State state, const std::string& problem) {
  const std::lock_guard lock(mutex_);
  if (!problem.empty() && problem != status_.problem)
    fmt::print(stderr, "clnn: {}: {}\n", name_, problem);
  status_.state = state;
  status_.problem = problem;
  problem_since_ = Clock::now();
  if (state != State::running) status_.frames_per_second = 0;
}

void Camera::run() {
  predecessor_.reset();
  gst::BackOff back_off(kLongestRetry);
  while (true) {
    const Clock::time_point start = Clock::now();
    try {
      play();
      break;
    } catch (const std::exception& error) {
      report(State::failed, error.what());
    }
    if (Clock::now() - start > kLongestRetry) back_off.reset();
    std::unique_lock lock(mutex_);
    if (stopped_.wait_for(lock, back_off.next(), [&] { return is_stopping_; })) break;
  }
  const std::lock_guard lock(mutex_);
  has_stopped_ = true;
}

void Camera::play() {
  std::unique_lock lock(mutex_);
  const gst::CameraSetup first = setup_;
  lock.unlock();
  std::string digest;
  gst::Played played;
  if (plays_once_) {
    digest = gst::digest_of(first.stages[0].value("location"));
    require(store_.flush(), "the file waits until its counts can be stored");
    played = gst::read_played(gst::Database(data_), name_, digest);
    if (played.finished) return report(State::finished, "");
  }
  Collector collector(store_, name_, first.blurred_labels(), digest, played.seconds);
  std::optional<CameraPipeline> pipeline;
  lock.lock();
  if (is_stopping_) return;
  pipeline_ = &pipeline.emplace(setup_, collector,
                                [this](const Shot& shot, const auto& zones) { see(shot, zones); });
  ++status_.starts;
  is_away_ = false;
  frame_counts_.clear();
  lock.unlock();

  End end = End::stopped;
  std::exception_ptr failure;
  try {
    gst_element_set_state(pipeline->get(), GST_STATE_PLAYING);
    end = watch(*pipeline, collector);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  pipeline_ = nullptr;
  lock.unlock();
  // A file or a broker may fail while it gets its last results.
  gst_pipeline_set_auto_flush_bus(GST_PIPELINE(pipeline->get()), FALSE);
  gst_element_set_state(pipeline->get(), GST_STATE_NULL);
  collector.finish(end == End::stream_ended);
  if (failure) std::rethrow_exception(failure);
  if (const auto last = gst::adopt(gst_bus_pop_filtered(pipeline->bus(), GST_MESSAGE_ERROR)))
    report(State::failed, gst::text_of(last.get()));
  if (end != End::stream_ended) return;
  require(plays_once_, "its stream has ended");
  report(State::finished, "");
}

Camera::End Camera::watch(const CameraPipeline& pipeline, Collector& collector) {
  while (true) {
    const auto message = gst::adopt(gst_bus_timed_pop(pipeline.bus(), GST_SECOND));
    if (const std::lock_guard lock(mutex_); is_stopping_) return End::stopped;
    if (message && message->type == GST_MESSAGE_EOS) {
      if (!loops_) return End::stream_ended;
      collector.finish(false);
      if (!gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0))
        return End::stream_ended;
    } else if (message) {
      handle(message.get(), pipeline);
    }
    measure(pipeline);
  }
}

void Camera::handle(GstMessage* message, const CameraPipeline& pipeline) {
  const bool is_of_source =
      message->src == GST_OBJECT(pipeline.element(0)) && !plays_once_ && !loops_;
  if (message->type == GST_MESSAGE_ERROR) throw Error(gst::text_of(message));
  if (message->type == GST_MESSAGE_LATENCY) gst_bin_recalculate_latency(GST_BIN(pipeline.get()));
  if (message->type == GST_MESSAGE_INFO)
    fmt::print(stderr, "clnn: {}: {}\n", name_, gst::text_of(message));
  if (is_of_source && (message->type == GST_MESSAGE_INFO || message->type == GST_MESSAGE_WARNING)) {
    const std::lock_guard lock(mutex_);
    is_away_ = message->type == GST_MESSAGE_WARNING;
  }
  if (message->type == GST_MESSAGE_WARNING)
    report(is_of_source ? State::offline : status().state, gst::text_of(message));
}

void Camera::measure(const CameraPipeline& pipeline) {
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  if (!frame_counts_.empty() && now - frame_counts_.back().first < 900ms) return;
  frame_counts_.emplace_back(now, status_.frames);
  while (now - frame_counts_.front().first > kRateWindow) frame_counts_.pop_front();
  const auto [since, earlier] = frame_counts_.front();
  if (now > since)
    status_.frames_per_second = static_cast<double>(status_.frames - earlier) /
                                std::chrono::duration<double>(now - since).count();
  if (status_.state == State::running && now - problem_since_ > kWarningShownFor)
    status_.problem.clear();
  if (status_.state == State::running && now - last_frame_ > kSilenceOfAnOutage) {
    status_.state = State::offline;
    status_.problem = "No frame has come through for some time";
  }
  lock.unlock();

  GstStructure* fields = nullptr;
  g_object_get(pipeline.element(1), "stats", &fields, nullptr);
  const gst::OwnedStructure stats(fields);
  guint64 skipped = 0;
  guint64 delay = 0;
  gst_structure_get_uint64(fields, "skipped-frames", &skipped);
  gst_structure_get_uint64(fields, "delay", &delay);
  const char* device = gst_structure_get_string(fields, "device");
  lock.lock();
  status_.device = device != nullptr ? device : "";
  status_.skipped_frames = skipped;
  status_.delay_seconds = static_cast<double>(delay) / GST_SECOND;
}

}  // namespace clnn::tool
