#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "engine/base/precision.h"
#include "engine/base/tuning.h"
#include "engine/runtime/engine.h"
#include "engine/runtime/job.h"
#include "engine/tasks/model_description.h"
#include "engine/tasks/results.h"

namespace clnn {

class Scheduler;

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

// The largest batch where the options leave it open.
int default_batch(const DeviceInfo& device, Size input);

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

  const ModelDescription& description() const { return description_; }
  // fp32 or fp16.
  Precision precision() const;
  // How many requests keep the device busy.
  int capacity() const { return capacity_; }
  // False if its input is sized to the pictures, and would be another for these. It still runs
  // them.
  bool suits(std::optional<Size> picture) const;

  // Returns at once. The job's event is set on an engine thread, which every stream shares.
  std::shared_ptr<const Job> submit(Request request);
  // Fails the stream's jobs that have not reached the device. The others end by themselves.
  void cancel(const void* stream);

  // The family's thresholds.
  Selection default_selection() const {
    return {description_.threshold, description_.iou_threshold};
  }
  // A finished job's results, inside its region and in the pixels of the frame, counted from
  // (x, y). Throws Error if the model's output was not finite.
  Results decode(const Job& job, const Selection& selection, int x = 0, int y = 0) const;

 private:
  ModelDescription description_;
  std::function<Results(const Job&, const Selection&)> decode_;
  std::function<Size(std::optional<Size>)> input_for_;
  int capacity_ = 1;
  std::unique_ptr<Scheduler> scheduler_;
  std::jthread cache_writer_;
};

}  // namespace clnn
