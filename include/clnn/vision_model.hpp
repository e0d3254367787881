#pragma once

// Models on video frames, with every control. model.hpp is the short way for pictures in memory.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clnn/model_description.hpp"
#include "clnn/program.hpp"
#include "clnn/prompts.hpp"

#pragma GCC visibility push(default)

namespace clnn {

struct RecurrentState;
// For one stream. It stands for zeros at first.
std::shared_ptr<RecurrentState> new_recurrent_state();

// One region of one frame, to go through a model.
struct Request {
  Frame frame;
  Rect region;  // Inside the frame, and not empty.
  float threshold = 0;
  // Requests of one stream start in order; streams take turns.
  const void* stream = nullptr;
  bool keep_picture = false;
  std::optional<RotatedBox> rotated;  // The part of `region` to take, set upright.
  // Without one, a recurrent model sees the region as a stream's first and only frame.
  std::shared_ptr<RecurrentState> state;
  std::shared_ptr<const Prompts> prompts;  // For a detector that takes them.
};

// A submitted request. Read the fields below `done` only once it has succeeded.
struct Job {
  Event done;
  Placement placement;
  // Dense, each in its port's type. Of op::KeepAbove's output, only the rows that are in use.
  std::vector<std::vector<std::byte>> outputs;
  // With keep_picture: what the model saw before normalising, as packed RGB of the input's size.
  std::vector<uint8_t> picture;
  size_t host_copy_bytes = 0;  // Pixels that were copied from the host to the device.
  uint64_t batch_number = 0;   // Equal for jobs that ran together.
  double batch_fill = 0;       // Their number, as a fraction of the largest batch.

  template <typename T = float>
  std::span<const T> output(size_t number) const {
    const std::vector<std::byte>& bytes = outputs.at(number);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

struct ClassScore {
  int class_index = 0;
  float score = 0;
};

// What one output says about the whole picture: one of the five.
struct Verdict {
  std::string output;
  std::vector<ClassScore> classes;     // Best first.
  std::vector<ClassScore> characters;  // From left to right.
  std::vector<float> embedding;        // L2-normalised.
  std::vector<float> values;           // Such as an age, or three angles.
  std::vector<Keypoint> keypoints;
  int first_label = 0;  // The labels of several outputs are listed one after another.
};

struct NamedTensor {
  std::string name;
  HostTensor value;
};

// What a model found in one region. Its task fills in one member.
struct Results {
  std::vector<Detection> detections;  // Best first.
  std::vector<Verdict> verdicts;
  std::optional<Mask> classes;
  std::vector<NamedTensor> tensors;
  std::optional<ValueGrid> map;
};

// How much of it to keep.
struct Selection {
  float threshold = 0;
  float iou_threshold = 1;
  bool across_classes = false;  // Whether boxes of different classes suppress each other.
  int top_classes = 1;
  // For detectors, if not empty: the lowest score of each class. None may be under `threshold`.
  std::vector<float> class_thresholds;
  // The request's. Without them, a classifier that takes prompts gives its embedding.
  std::shared_ptr<const Prompts> prompts;
  static constexpr float kNever = std::numeric_limits<float>::infinity();

  bool keeps(const Detection& found) const {
    return class_thresholds.empty() || (found.class_index < std::ssize(class_thresholds) &&
                                        found.score >= class_thresholds[found.class_index]);
  }
};

struct ModelOptions {
  std::filesystem::path model;
  ModelHints hints;
  Precision precision = Precision::automatic;
  int batch_size = 0;         // The largest batch; 0 chooses.
  int batches_in_flight = 0;  // 0 chooses.
  std::string instance_id;    // Options that differ only in this do not share a model.
  Tuning tuning = Tuning::cache;
  std::filesystem::path tuning_cache;  // Empty for the default file.
  bool operator==(const ModelOptions&) const = default;
};

// A model that is recognised, built and ready for frames. Safe to share between threads.
class VisionModel {
 public:
  // Blocks while the model is built. Callers with the same engine, unchanged file and options get
  // the same one if it suits their pictures, and their frames are batched together. `picture` is
  // the upright size of those, if it is known. Errors name the file.
  static std::shared_ptr<VisionModel> open(const std::shared_ptr<Engine>& engine,
                                           const ModelOptions& options,
                                           std::optional<Size> picture = {});

  VisionModel(const std::shared_ptr<Engine>& engine, const ModelOptions& options,
              std::optional<Size> picture);
  // Waits for the batches that are on the device. Never drop the last reference in a handler.
  ~VisionModel();

  const ModelDescription& description() const;
  // fp32 or fp16.
  Precision precision() const;
  // How many requests keep the device busy.
  int capacity() const;
  // False if its input is sized to the pictures, and would be another for these. It still runs
  // them.
  bool suits(std::optional<Size> picture) const;

  // Returns at once. The job's event is set on an engine thread, which every stream shares.
  std::shared_ptr<const Job> submit(Request request);
  // Fails the stream's jobs that have not reached the device. The others end by themselves.
  void cancel(const void* stream);

  // The family's thresholds.
  Selection default_selection() const {
    return {description().threshold, description().iou_threshold};
  }
  // A finished job's results, inside its region and in the pixels of the frame, counted from
  // (x, y). Throws Error if the model's output was not finite.
  Results decode(const Job& job, const Selection& selection, int x = 0, int y = 0) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clnn

#pragma GCC visibility pop
