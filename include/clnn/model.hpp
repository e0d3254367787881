#pragma once

// A picture in, results out:
//
//   clnn::Model model("yolox_nano.onnx");
//   for (const clnn::DetectedObject& object : model({pixels, width, height}).objects) ...

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clnn/event.hpp"
#include "clnn/model_description.hpp"
#include "clnn/program.hpp"
#include "clnn/results.hpp"

#pragma GCC visibility push(default)

namespace clnn {

// One byte for each sample. The fourth channel is ignored, and NV12 has the colours of HD video.
enum class PictureFormat { rgb, bgr, rgba, bgra, grey, nv12 };

// Pixels in host memory, which stay the caller's.
struct Picture {
  const void* pixels = nullptr;  // The first channel of the top left pixel.
  int width = 0;
  int height = 0;
  PictureFormat format = PictureFormat::rgb;
  // In bytes, and of either sign. Each that is 0 is that of packed pixels. Planar pictures have a
  // pixel stride of 1, and the size of a plane as their channel stride.
  ptrdiff_t row_stride = 0;
  ptrdiff_t pixel_stride = 0;
  ptrdiff_t channel_stride = 0;
  const void* chroma = nullptr;  // NV12's second plane, unless it follows the first.
  // The part that the model runs on. Results are still in pixels of the whole.
  std::optional<Rect> region;
};

struct DetectedObject {
  Box box;  // For a rotated box, the upright one around it.
  std::string label;
  std::optional<int> label_id;
  float confidence = 0;
  std::optional<RotatedBox> rotated;
  std::vector<Keypoint> keypoints;
  std::shared_ptr<const Skeleton> skeleton;
  std::optional<Mask> mask;  // 1 on the object, 0 elsewhere.
};

// What a model found in one picture. A classifier's attribute is named "class", a text recogniser's
// "text", and an embedding "embedding".
struct Prediction : Findings {
  std::vector<DetectedObject> objects;  // Best first.
};

// Each is as the elements' property of the same name.
struct OpenOptions {
  std::string device = "auto";
  Precision precision = Precision::automatic;
  std::string preset;
  std::vector<std::string> labels;
  std::filesystem::path labels_file;
  std::string classes;
  std::optional<float> threshold;
  std::optional<float> iou_threshold;
  int top_k = 1;
  int batch_size = 0;
  RecipeOverrides recipe;
  bool raw = false;  // Gives the output tensors undecoded, as clinfer does.
  // Models that differ only in these share one program, so another set of words costs no build.
  std::vector<std::string> prompts;
  std::filesystem::path text_model;
};

// A picture that is on its way. Destroying it waits, so the pixels need only outlive it.
class PendingPrediction {
 public:
  struct State;
  explicit PendingPrediction(std::unique_ptr<State> state);
  PendingPrediction(PendingPrediction&&) noexcept;
  PendingPrediction& operator=(PendingPrediction&&) noexcept;
  ~PendingPrediction();

  // Done once the device has finished with the pixels.
  Event event() const;
  // Waits, and decodes on the calling thread. Throws Error if the run failed.
  Prediction get() const;

 private:
  std::unique_ptr<State> state_;
};

// Any number of threads may use one model, and their pictures are batched together. Every call
// throws Error with the cause of a failure.
class Model {
 public:
  // Takes an ONNX file or a Hugging Face folder, and blocks while its kernels compile.
  explicit Model(const std::filesystem::path& path, const OpenOptions& options = {});
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  const ModelDescription& description() const;
  const std::vector<std::string>& labels() const;
  const DeviceInfo& device() const;
  // How many pictures keep the device busy.
  int capacity() const;

  Prediction operator()(const Picture& picture) const;
  std::vector<Prediction> run_batch(std::span<const Picture> pictures) const;
  // Returns at once, unless a model of dynamic size must first be built for this picture's.
  PendingPrediction submit(const Picture& picture) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clnn

#pragma GCC visibility pop
