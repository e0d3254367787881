#include "engine/tasks/detector.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <mutex>

#include "engine/base/error.h"
#include "engine/runtime/scheduler.h"
#include "engine/tasks/detection_model.h"
#include "engine/tasks/family.h"
#include "engine/vision/suppression.h"

namespace clnn {
namespace {

constexpr size_t kMaxObjects = 1000;

// A detector that is open, or being opened.
struct Registration {
  const Engine* engine = nullptr;
  DetectorOptions options;
  std::filesystem::file_time_type written;
  std::mutex building;
  std::weak_ptr<Detector> detector;
};

std::shared_ptr<Registration> find_registration(const Engine& engine, DetectorOptions options) {
  static std::mutex mutex;
  static std::list<std::shared_ptr<Registration>> all;
  std::error_code reported_by_reading;
  options.model = std::filesystem::weakly_canonical(options.model, reported_by_reading);
  const auto written = std::filesystem::last_write_time(options.model, reported_by_reading);

  const std::lock_guard lock(mutex);
  all.remove_if([](const auto& each) { return each.use_count() == 1 && each->detector.expired(); });
  for (const auto& each : all) {
    if (each->engine == &engine && each->options == options && each->written == written)
      return each;
  }
  return all.emplace_back(std::make_shared<Registration>(&engine, std::move(options), written));
}

}  // namespace

// A launch costs a GPU the same for one frame as for many. A CPU gains nothing from a batch.
int default_batch(const DeviceInfo& device, Size input) {
  if (device.is_cpu()) return 1;
  const int64_t pixels = device.kind == DeviceKind::discrete_gpu ? 16 * 640 * 640 : 4 * 640 * 640;
  return static_cast<int>(std::clamp<int64_t>(pixels / (input.width * input.height), 1, 32));
}

std::shared_ptr<Detector> Detector::open(const std::shared_ptr<Engine>& engine,
                                         const DetectorOptions& options) {
  const auto registration = find_registration(*engine, options);
  const std::lock_guard lock(registration->building);
  auto detector = registration->detector.lock();
  if (!detector) registration->detector = detector = std::make_shared<Detector>(engine, options);
  return detector;
}

Detector::Detector(const std::shared_ptr<Engine>& engine, const DetectorOptions& options) {
  OnnxModel file = read_onnx_model(options.model);
  with_context(fmt::format("cannot use the model {}", options.model.string()), [&] {
    DetectionModel model = prepare_detection_model(file, options.preset, options.overrides);
    file = {};
    description_ = model.description;
    const DeviceInfo& device = engine->info();
    const int batch = options.batch_size > 0 ? options.batch_size
                                             : default_batch(device, description_.recipe.input);
    const int in_flight = options.batches_in_flight > 0 ? options.batches_in_flight : 2;
    // Decoders must hold a surface for each, so one stream does not fill an automatic batch alone.
    capacity_ = in_flight * (options.batch_size > 0 ? batch : std::min(batch, 8));
    const auto program = Program::build(engine, std::move(model.topology),
                                        {.batch = batch,
                                         .precision = options.precision,
                                         .reorder_inputs = true,
                                         .tuning = {options.tuning, options.tuning_cache}});
    scheduler_ = std::make_unique<Scheduler>(
        FrameModel{program, description_.recipe, model.channels_last}, in_flight);
  });
  // PoCL takes as long again to give its binaries, and the first frame need not wait for that.
  cache_writer_ = std::jthread([engine] { engine->compile_context().save(); });
}

Detector::~Detector() {
  cache_writer_.join();
  scheduler_->program().engine().compile_context().save();  // What later pixel formats needed.
}

Precision Detector::precision() const { return scheduler_->program().precision(); }

std::shared_ptr<const Job> Detector::submit(Request request) {
  return scheduler_->submit(std::move(request));
}

void Detector::cancel(const void* stream) { scheduler_->cancel(stream); }

std::vector<Detection> Detector::decode(const Job& job, std::optional<float> iou_threshold) const {
  const auto columns = static_cast<size_t>(scheduler_->program().outputs()[0].view.shape[1]);
  bool finite = job.candidates.at(1) == 0;
  std::vector<Detection> found;
  for (size_t at = columns; at < job.candidates.size(); at += columns) {
    const std::span record = std::span(job.candidates).subspan(at, columns);
    finite = finite &&
             std::all_of(record.begin(), record.end(), [](float x) { return std::isfinite(x); });
    found.push_back(description_.family->decode(
        {static_cast<int>(record[0]), record[1], static_cast<int>(record[2]),
         record.subspan(op::KeepAbove::kPayloadColumn)},
        description_.recipe.input));
  }
  require(
      finite, "the model's output is not finite; {}",
      precision() == Precision::fp16 ? "try precision=fp32" : "check its weights, mean and std");

  found = suppress_overlaps(std::move(found), iou_threshold.value_or(description_.iou_threshold),
                            kMaxObjects);
  for (Detection& detection : found) detection.box = to_frame(job.placement, detection.box);
  std::erase_if(found, [](const Detection& detection) { return !(detection.box.area() > 0); });
  return found;
}

}  // namespace clnn
