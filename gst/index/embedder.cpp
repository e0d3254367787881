#include "gst/index/embedder.h"

#include "engine/base/error.h"
#include "gst/video/mapped_frame.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

ModelSettings settings_of(const std::filesystem::path& model) {
  ModelSettings settings{.info = read_model_info(model)};
  settings.options = {.model = model,
                      .hints = {.task = Task::classify, .side_file = settings.info.side_file}};
  return settings;
}

}  // namespace

void require_embedder(const ModelDescription& model, const std::filesystem::path& path) {
  require(model.task == Task::classify && model.max_prompts > 0,
          "an index needs a model such as SigLIP or CLIP, but {} is of the family {}",
          path.string(), model.preset);
}

Embedder::Embedder(const std::shared_ptr<Engine>& engine, const std::filesystem::path& model)
    : model_(engine, settings_of(model), std::nullopt) {
  require_embedder(model_.description(), model);
}

std::vector<std::vector<float>> Embedder::embed(std::span<const PhotoFrame> photos) const {
  struct Pixels {
    explicit Pixels(const PhotoFrame& photo)
        : buffer(photo.pixels), mapped(buffer.get(), photo.info, GST_MAP_READ) {}
    Ref<GstBuffer> buffer;
    MappedFrame mapped;
  };
  std::vector<std::shared_ptr<const Job>> jobs;
  UserEvent submitted;
  for (const PhotoFrame& photo : photos) {
    const auto pixels = std::make_shared<Pixels>(photo);
    Request request{.frame = {.size = {photo.info.width, photo.info.height},
                              .format = pixel_format(photo.info),
                              .planes = {{.host = pixels->mapped.plane(0),
                                          .stride_bytes = pixels->mapped.stride_bytes(0)}},
                              .orientation = photo.orientation},
                    .region = {0, 0, photo.info.width, photo.info.height},
                    .stream = this};
    request.frame.ready = submitted.event();
    request.frame.owner = pixels;
    jobs.push_back(model_.model().submit(std::move(request)));
  }
  submitted.set();
  std::vector<std::vector<float>> embeddings;
  for (const auto& job : jobs) {
    job->done.wait();
    embeddings.push_back(model_.model().decode(*job, {}).verdicts.at(0).embedding);
  }
  return embeddings;
}

}  // namespace clnn::gst
