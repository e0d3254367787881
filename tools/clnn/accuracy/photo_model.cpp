#include "tools/clnn/accuracy/photo_model.h"

#include "engine/base/error.h"
#include "engine/models/labels.h"
#include "gst/video/mapped_frame.h"
#include "gst/video/video_format.h"

namespace clnn::tool {

ModelSettings settings_of(const Options& options) {
  ModelSettings settings{.labels_file = options.labels_file,
                         .info = read_model_info(options.model)};
  if (!options.labels_file.empty()) settings.labels = read_labels_file(options.labels_file);
  settings.options = {.model = options.model,
                      .hints = {.preset = options.preset,
                                .side_file = settings.info.side_file,
                                .label_count = settings.labels.size()},
                      .precision = options.precision,
                      .batch_size = 1};
  return settings;
}

PhotoModel::PhotoModel(std::shared_ptr<Engine> engine, const ModelSettings& settings)
    : engine_(std::move(engine)),
      model_(std::make_shared<LoadedModel>(engine_, settings, std::nullopt)) {}

Results PhotoModel::run(const gst::PhotoFrame& photo, std::optional<float> threshold,
                        bool mirrored) {
  const Size size{photo.info.width, photo.info.height};
  const Size upright =
      photo.orientation.quarter_turns % 2 == 0 ? size : Size{size.height, size.width};
  if (!model_->model().suits(upright))
    model_ = std::make_shared<LoadedModel>(engine_, model_->settings(), upright);

  const gst::MappedFrame pixels(photo.pixels.get(), photo.info, GST_MAP_READ);
  Frame frame{.size = size,
              .format = gst::pixel_format(photo.info),
              .planes = {{.host = pixels.plane(0), .stride_bytes = pixels.stride_bytes(0)}},
              .orientation = photo.orientation};
  if (mirrored)
    frame.orientation = {!photo.orientation.mirrored, (4 - photo.orientation.quarter_turns) % 4};
  VisionModel& model = model_->model();
  Selection selection = model.default_selection();
  selection.threshold = threshold.value_or(selection.threshold);
  const auto job =
      model.submit({std::move(frame), {0, 0, size.width, size.height}, selection.threshold});
  job->done.wait();
  return model.decode(*job, selection);
}

}  // namespace clnn::tool
