#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "engine/base/precision.h"
#include "engine/base/tuning.h"
#include "engine/runtime/engine.h"
#include "engine/runtime/job.h"
#include "engine/tasks/model_description.h"
#include "engine/vision/detection.h"

namespace clnn {

class Scheduler;

struct DetectorOptions {
  std::filesystem::path model;
  Precision precision = Precision::automatic;
  std::string preset;  // One of preset_names(); empty to recognise the family.
  RecipeOverrides overrides;
  int batch_size = 0;         // The largest batch; 0 chooses.
  int batches_in_flight = 0;  // 0 chooses.
  std::string instance_id;    // Options that differ only in this do not share a detector.
  Tuning tuning = Tuning::cache;
  std::filesystem::path tuning_cache;  // Empty for the default file.
  bool operator==(const DetectorOptions&) const = default;
};

// The largest batch where the options leave it open.
int default_batch(const DeviceInfo& device, Size input);

// A detection model that is built and ready for frames. Safe to share between threads.
class Detector {
 public:
  // Blocks while the model is built. Callers with the same engine, unchanged file and options get
  // the same detector, and their frames are batched together. Errors name the file.
  static std::shared_ptr<Detector> open(const std::shared_ptr<Engine>& engine,
                                        const DetectorOptions& options);

  Detector(const std::shared_ptr<Engine>& engine, const DetectorOptions& options);
  // Waits for the batches that are on the device. Never drop the last reference in a handler.
  ~Detector();

  const ModelDescription& description() const { return description_; }
  // fp32 or fp16.
  Precision precision() const;
  // How many requests keep the device busy.
  int capacity() const { return capacity_; }

  // Returns at once. The job's event is set on an engine thread, which every stream shares.
  std::shared_ptr<const Job> submit(Request request);
  // Fails the stream's jobs that have not reached the device. The others end by themselves.
  void cancel(const void* stream);

  // A finished job's objects, best first, in frame pixels and inside the job's region. Throws
  // Error if the model's output was not finite.
  std::vector<Detection> decode(const Job& job, std::optional<float> iou_threshold = {}) const;

 private:
  ModelDescription description_;
  int capacity_ = 1;
  std::unique_ptr<Scheduler> scheduler_;
  std::jthread cache_writer_;
};

}  // namespace clnn
