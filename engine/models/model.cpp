#include "clnn/model.hpp"

#include <algorithm>
#include <mutex>

#include "engine/base/error.h"
#include "engine/models/labels.h"
#include "engine/models/picture_frame.h"
#include "engine/models/sized_models.h"
#include "engine/models/verdicts.h"

namespace clnn {
namespace {

constexpr int kMaxTopClasses = 100;

ModelSettings settings_of(const std::filesystem::path& path, const OpenOptions& options) {
  for (const std::optional<float> threshold : {options.threshold, options.iou_threshold}) {
    require(!threshold || (*threshold >= 0 && *threshold <= 1),
            "a threshold goes from 0 to 1, and cannot be {}", threshold.value_or(0));
  }
  require(options.top_k >= 1 && options.top_k <= kMaxTopClasses, "top_k goes from 1 to {}",
          kMaxTopClasses);
  require(options.batch_size >= 0, "batch_size cannot be negative");
  require(!options.recipe.std || std::ranges::count(*options.recipe.std, 0.0F) == 0,
          "std must not be 0, as pixels are divided by it");
  require(options.labels.empty() || options.labels_file.empty(),
          "give labels or a labels file, but not both");
  ModelSettings settings{.labels = options.labels_file.empty()
                                       ? options.labels
                                       : read_labels_file(options.labels_file),
                         .labels_file = options.labels_file,
                         .classes = options.classes,
                         .info = read_model_info(path),
                         .prompts = options.prompts,
                         .text_model = options.text_model};
  settings.options = {.model = path,
                      .hints = {.task = options.raw ? std::optional(Task::raw) : std::nullopt,
                                .preset = options.preset,
                                .overrides = options.recipe,
                                .side_file = settings.info.side_file,
                                .label_count = settings.labels.size()},
                      .precision = options.precision,
                      .batch_size = options.batch_size};
  return settings;
}

Selection selection_of(const LoadedModel& model, const OpenOptions& options) {
  Selection selection = model.default_selection();
  selection.threshold = options.threshold.value_or(selection.threshold);
  selection.iou_threshold = options.iou_threshold.value_or(selection.iou_threshold);
  selection.top_classes = options.top_k;
  selection.class_thresholds = model.classes().thresholds(selection.threshold);
  if (!selection.class_thresholds.empty())
    selection.threshold = std::ranges::min(selection.class_thresholds);
  return selection;
}

// Plain values go by their labels.
std::string attribute_name(const Verdict& verdict) {
  if (!verdict.values.empty()) return "";
  if (!verdict.embedding.empty()) return "embedding";
  return verdict.classes.empty() ? "text" : "class";
}

Prediction labelled(Results results, const LoadedModel& model, float threshold) {
  const ModelDescription& description = model.description();
  Prediction prediction;
  for (Detection& found : results.detections) {
    prediction.objects.push_back({found.box, model.label(found.class_index), found.class_index,
                                  found.score, found.rotated, std::move(found.keypoints),
                                  description.skeleton, std::move(found.mask)});
  }
  if (!results.verdicts.empty()) {
    const Verdict& first = results.verdicts[0];
    prediction.attributes = attributes_of(results, model, threshold, attribute_name(first));
    if (!first.keypoints.empty()) {
      const Detection figure = figure_of(first.keypoints);
      prediction.objects.push_back({.box = figure.box,
                                    .label = model.name(),
                                    .confidence = figure.score,
                                    .keypoints = first.keypoints,
                                    .skeleton = description.skeleton});
    }
  }
  if (results.classes)
    prediction.segmentations.push_back({model.name(), *results.classes, model.labels()});
  if (results.map)
    prediction.maps.push_back({model.name(), description.map_kind.value(), *results.map});
  for (auto& [name, value] : results.tensors) {
    prediction.tensors.push_back(
        {model.name(), name, name, std::make_shared<const HostTensor>(std::move(value))});
  }
  return prediction;
}

}  // namespace

struct PendingPrediction::State {
  State(std::shared_ptr<const LoadedModel> model, Selection selection, Request request)
      : model(std::move(model)),
        selection(std::move(selection)),
        job(this->model->model().submit(std::move(request))) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    try {
      job->done.wait();
    } catch (const Error&) {  // Only get() reports it.
    }
  }

  std::shared_ptr<const LoadedModel> model;
  Selection selection;
  std::shared_ptr<const Job> job;
};

PendingPrediction::PendingPrediction(std::unique_ptr<State> state) : state_(std::move(state)) {}
PendingPrediction::PendingPrediction(PendingPrediction&&) noexcept = default;
PendingPrediction& PendingPrediction::operator=(PendingPrediction&&) noexcept = default;
PendingPrediction::~PendingPrediction() = default;

Event PendingPrediction::event() const { return state_->job->done; }

Prediction PendingPrediction::get() const {
  const State& state = *state_;
  state.job->done.wait();
  return labelled(state.model->model().decode(*state.job, state.selection), *state.model,
                  state.selection.threshold);
}

struct Model::State {
  State(const ModelSettings& settings, const OpenOptions& options)
      : options(options),
        engine(Engine::open(options.device)),
        first(std::make_shared<const LoadedModel>(engine, settings, std::nullopt)),
        sizes(engine, first) {}

  std::shared_ptr<const LoadedModel> model_for(Size picture) {
    const std::lock_guard lock(mutex);
    return sizes.for_picture(picture);
  }

  // The pixels are read once `ready` is done.
  PendingPrediction submit(const Picture& picture, const Event& ready) {
    Request request{.frame = frame_of(picture),
                    .region = picture.region.value_or(Rect{0, 0, picture.width, picture.height})};
    const auto [x, y, width, height] = request.region;
    require(
        x >= 0 && y >= 0 && width > 0 && height > 0 && width <= picture.width - x &&
            height <= picture.height - y,
        "the region of {} x {} at {}, {} is empty or lies outside the picture, which is {} x {}",
        width, height, x, y, picture.width, picture.height);
    auto model = model_for({width, height});
    Selection selection = selection_of(*model, options);
    request.frame.ready = ready;
    request.threshold = selection.threshold;
    request.prompts = selection.prompts;
    request.stream = this;
    return PendingPrediction(std::make_unique<PendingPrediction::State>(
        std::move(model), std::move(selection), std::move(request)));
  }

  const OpenOptions options;
  const std::shared_ptr<Engine> engine;
  const std::shared_ptr<const LoadedModel> first;
  std::mutex mutex;
  SizedModels sizes;
};

Model::Model(const std::filesystem::path& path, const OpenOptions& options)
    : state_(std::make_unique<State>(settings_of(path, options), options)) {
  require(options.classes.empty() || description().task == Task::detect,
          "classes is for detectors, and {} is none", path.string());
}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const ModelDescription& Model::description() const { return state_->first->description(); }
const std::vector<std::string>& Model::labels() const { return *state_->first->labels(); }
const DeviceInfo& Model::device() const { return state_->engine->info(); }
int Model::capacity() const { return state_->first->model().capacity(); }

PendingPrediction Model::submit(const Picture& picture) const {
  return state_->submit(picture, {});
}

Prediction Model::operator()(const Picture& picture) const { return submit(picture).get(); }

std::vector<Prediction> Model::run_batch(std::span<const Picture> pictures) const {
  std::vector<PendingPrediction> pending;
  {
    // They start together, so that the first does not run alone. On an error this fails them all.
    UserEvent submitted;
    for (const Picture& picture : pictures)
      pending.push_back(state_->submit(picture, submitted.event()));
    submitted.set();
  }
  std::vector<Prediction> predictions;
  predictions.reserve(pending.size());
  for (const PendingPrediction& each : pending) predictions.push_back(each.get());
  return predictions;
}

}  // namespace clnn
