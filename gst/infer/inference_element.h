#pragma once

#include <gst/video/video.h>

#include <filesystem>
#include <map>
#include <optional>

#include "engine/base/precision.h"
#include "engine/base/tuning.h"
#include "engine/runtime/job.h"
#include "gst/infer/async_element.h"
#include "gst/memory/frame_importer.h"
#include "gst/support/engine_context.h"

namespace clnn::gst {

// What every element that runs a model shares: its properties, its engine, the way from a buffer to
// a Request, labels and statistics. A subclass opens the model and attaches its results.
class InferenceElement : public AsyncElement {
 public:
  void set_context(GstContext* context) override { engine_.set_context(context); }

 protected:
  explicit InferenceElement(GstElement* element) : AsyncElement(element), engine_(*this) {}

  static Ref<GstCaps> template_caps();
  // The shared properties, then `own`.
  static std::vector<Property> properties_with(const std::vector<Property>& own);

  // The properties that decide how the model is built.
  struct ModelSettings {
    std::filesystem::path path;
    Precision precision = Precision::automatic;
    std::string preset;
    RecipeOverrides overrides;
    int batch_size = 0;
    int batches_in_flight = 0;
    std::string instance_id;
    Tuning tuning = Tuning::cache;
    std::filesystem::path tuning_cache;
  };
  struct OpenedModel {
    Precision precision = Precision::fp32;
    Size input;
    int class_count = 0;
    std::vector<std::string> labels;
    int capacity = 1;  // How many requests keep the device busy.
  };
  // A frame that is due for inference.
  struct Input {
    Request request;
    Rect picture;  // Results are relative to this part of the frame.
    uint64_t number = 0;
  };

  // On the streaming thread, at the first caps: only then is it known where the frames are.
  virtual OpenedModel open_model(const std::shared_ptr<Engine>& engine,
                                 const ModelSettings& settings) = 0;
  virtual void close_model() = 0;
  virtual Work infer(Input input) = 0;

  // For Work::attach.
  std::string label(int class_index) const;
  // Counts the job, and writes its picture to `dump-input`.
  void account_for(const Job& job, uint64_t frame_number);

 private:
  struct Statistics {
    std::string device;
    std::string precision;
    guint64 frames = 0;
    guint64 inferred_frames = 0;
    guint64 batches = 0;
    std::optional<uint64_t> last_batch;
    guint64 host_copy_bytes = 0;
    std::map<Route, guint64> frames_by_route;
  };

  void start() override;
  void stop() override;
  void set_caps(GstCaps* caps) override;
  void observe(GstEvent* event) override;
  void propose_allocation(GstQuery* query) override;
  Work submit(Ref<GstBuffer>& buffer) override;
  Ref<GstCaps> allowed_caps() const override;
  bool answer_context_query(GstQuery* query) const override { return engine_.answer(query); }

  ModelSettings read_model_settings() const;
  std::vector<std::string> read_user_labels() const;
  void open(const GstCaps* caps);
  OwnedStructure statistics() const;

  // Properties.
  std::string model_;
  std::string device_;
  Precision precision_{};
  std::string preset_;
  std::optional<ColorOrder> color_order_;
  std::string mean_;
  std::string std_;
  std::optional<ResizeMode> resize_;
  float pad_value_{};
  unsigned input_width_{};
  unsigned input_height_{};
  std::string labels_file_;
  std::string labels_;
  unsigned inference_interval_{};
  unsigned batch_size_{};
  unsigned nireq_{};
  std::string model_instance_id_;
  ZeroCopy zero_copy_{};
  Tuning tuning_{};
  std::string tuning_cache_;
  std::string dump_input_;

  // Fixed before the first frame.
  EngineSlot engine_;
  ModelSettings settings_;
  std::vector<std::string> user_labels_;
  std::filesystem::path dump_folder_;
  std::optional<OpenedModel> opened_;

  // The streaming thread's.
  std::optional<FrameImporter> importer_;
  GstVideoInfo info_{};
  Orientation orientation_;

  mutable std::mutex statistics_mutex_;
  Statistics statistics_;
};

}  // namespace clnn::gst
