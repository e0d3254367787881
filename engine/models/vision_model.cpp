#include "engine/models/vision_model.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>

#include "engine/base/error.h"
#include "engine/models/prepared_model.h"
#include "engine/stream/scheduler.h"

namespace clnn {
namespace {

// The models that are open, or being opened, with one file and set of options.
struct Registration {
  const Engine* engine = nullptr;
  ModelOptions options;
  std::filesystem::file_time_type written;
  std::mutex building;
  std::vector<std::weak_ptr<VisionModel>> models;
};

std::shared_ptr<Registration> find_registration(const Engine& engine, ModelOptions options) {
  static std::mutex mutex;
  static std::list<std::shared_ptr<Registration>> all;
  std::error_code reported_by_reading;
  options.model = std::filesystem::weakly_canonical(options.model, reported_by_reading);
  const auto written = std::filesystem::last_write_time(options.model, reported_by_reading);

  const std::lock_guard lock(mutex);
  all.remove_if([](const auto& each) {
    return each.use_count() == 1 &&
           std::ranges::all_of(each->models, &std::weak_ptr<VisionModel>::expired);
  });
  for (const auto& each : all) {
    if (each->engine == &engine && each->options == options && each->written == written)
      return each;
  }
  return all.emplace_back(std::make_shared<Registration>(&engine, std::move(options), written));
}

}  // namespace

struct VisionModel::State {
  ModelDescription description;
  std::function<Results(const Job&, const Selection&)> decode;
  std::function<Size(std::optional<Size>)> input_for;
  int capacity = 1;
  std::unique_ptr<Scheduler> scheduler;
  std::jthread cache_writer;
};

std::shared_ptr<RecurrentState> new_recurrent_state() { return std::make_shared<RecurrentState>(); }

// A launch costs a GPU the same for one frame as for many. A CPU gains nothing from a batch.
int default_batch(const DeviceInfo& device, Size input) {
  if (device.is_cpu()) return 1;
  const int64_t pixels = device.kind == DeviceKind::discrete_gpu ? 16 * 640 * 640 : 4 * 640 * 640;
  // Smaller inputs than a classifier's are for crops, of which each frame has many.
  const int64_t area = int64_t{input.width} * input.height;
  return static_cast<int>(std::clamp<int64_t>(pixels / area, 1, area < 224 * 224 ? 256 : 32));
}

std::shared_ptr<VisionModel> VisionModel::open(const std::shared_ptr<Engine>& engine,
                                               const ModelOptions& options,
                                               std::optional<Size> picture) {
  const auto registration = find_registration(*engine, options);
  const std::lock_guard lock(registration->building);
  std::erase_if(registration->models, std::mem_fn(&std::weak_ptr<VisionModel>::expired));
  for (const auto& each : registration->models) {
    if (auto model = each.lock(); model && model->suits(picture)) return model;
  }
  auto model = std::make_shared<VisionModel>(engine, options, picture);
  registration->models.push_back(model);
  return model;
}

VisionModel::VisionModel(const std::shared_ptr<Engine>& engine, const ModelOptions& options,
                         std::optional<Size> picture)
    : state_(std::make_unique<State>()) {
  OnnxModel file = read_onnx_model(options.model);
  with_context(fmt::format("cannot use the model {}", options.model.string()), [&] {
    PreparedModel model = prepare_model(std::move(file), options.hints, picture);
    state_->description = model.description;
    state_->decode = model.decode;
    state_->input_for = model.input_for;
    const DeviceInfo& device = engine->info();
    const bool is_recurrent = !model.state_inputs.empty();
    const int batch = is_recurrent ? 1
                      : options.batch_size > 0
                          ? options.batch_size
                          : default_batch(device, state_->description.recipe.input);
    const int in_flight = options.batches_in_flight > 0 ? options.batches_in_flight : 2;
    const auto program = Program::build(engine, std::move(model.topology),
                                        {.batch = batch,
                                         .batch_may_shrink = options.batch_size <= 0,
                                         .precision = options.precision,
                                         .reorder_inputs = !is_recurrent,
                                         .tuning = {options.tuning, options.tuning_cache}});
    // Decoders must hold a surface for each, so one stream does not fill an automatic batch alone.
    state_->capacity = in_flight * (options.batch_size > 0 ? batch : std::min(program->batch(), 8));
    const FrameModel frames{program, state_->description.recipe, model.channels_last};
    state_->scheduler =
        is_recurrent ? std::make_unique<Scheduler>(RecurrentModel{frames, model.state_inputs})
                     : std::make_unique<Scheduler>(frames, in_flight);
  });
  // PoCL takes as long again to give its binaries, and the first frame need not wait for that.
  state_->cache_writer = std::jthread([engine] { engine->compile_context().save(); });
}

VisionModel::~VisionModel() {
  state_->cache_writer.join();
  state_->scheduler->program()
      .engine()
      .compile_context()
      .save();  // What later pixel formats needed.
}

const ModelDescription& VisionModel::description() const { return state_->description; }
int VisionModel::capacity() const { return state_->capacity; }
Precision VisionModel::precision() const { return state_->scheduler->program().precision(); }

std::shared_ptr<const Job> VisionModel::submit(Request request) {
  return state_->scheduler->submit(std::move(request));
}

void VisionModel::cancel(const void* stream) { state_->scheduler->cancel(stream); }

bool VisionModel::suits(std::optional<Size> picture) const {
  return !state_->input_for || state_->input_for(picture) == state_->description.recipe.input;
}

Results VisionModel::decode(const Job& job, const Selection& selection, int x, int y) const {
  Results results;
  try {
    results = state_->decode(job, selection);
  } catch (const NotFinite&) {
    fail("the model's output is not finite; {}",
         precision() == Precision::fp16 ? "try precision=fp32" : "check its weights, mean and std");
  }
  const Placement placement = relative_to(job.placement, x, y);
  for (Detection& found : results.detections) found = to_frame(placement, std::move(found));
  std::erase_if(results.detections, [&](const Detection& found) {
    return !(found.box.area() > 0) || !selection.keeps(found);
  });
  for (Verdict& verdict : results.verdicts) {
    for (Keypoint& keypoint : verdict.keypoints) keypoint.at = to_frame(placement, keypoint.at);
  }
  if (results.classes) results.classes = to_frame(placement, *results.classes);
  if (results.map) results.map = to_frame(placement, *results.map);
  return results;
}

}  // namespace clnn
