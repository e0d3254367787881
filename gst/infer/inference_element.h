#pragma once

#include <gst/video/video.h>

#include <deque>
#include <filesystem>
#include <optional>

#include "engine/models/loaded_model.h"
#include "gst/base/async_element.h"
#include "gst/base/upstream.h"
#include "gst/infer/lag_watch.h"
#include "gst/infer/model_slot.h"
#include "gst/infer/motion_gate.h"
#include "gst/infer/regions.h"
#include "gst/infer/statistics.h"
#include "gst/memory/engine_context.h"
#include "gst/memory/frame_importer.h"
#include "gst/video/stream_orientation.h"
#include "gst/video/video_format.h"

namespace clnn::gst {

// What every element that runs a model shares: its properties, its engine and model, and the way
// from a buffer to decoded results. A subclass may adjust the crops, and attaches the results.
class InferenceElement : public AsyncElement {
 public:
  // What the properties say now. Both throw Error for a value that makes no sense.
  ModelSettings read_model_settings() const;
  RegionChoice read_region_choice() const;

 protected:
  InferenceElement(GstElement* element, Task task)
      : AsyncElement(element), task_(task), engine_slot_(*this) {}

  // With the shared properties, then `own`.
  static ElementClass describe_as(Task task, const char* type_name, const char* title,
                                  const char* description, const std::vector<Property>& own);

  // One frame on its way through the element.
  struct Pass {
    std::shared_ptr<const LoadedModel> model;
    Size picture;
    uint64_t number = 0;
    Selection selection;
    bool skipped = false;   // Then no region has a crop.
    bool is_still = false;  // Then its crops have the jobs of an earlier frame.
    std::vector<Region> regions;
    Rect shown;  // The part of the picture that a crop may reach.
    Orientation orientation;
  };
  // Gets the writable buffer once every crop has its results, on the source pad's thread.
  using Attach = std::function<void(GstBuffer* buffer, Pass& pass)>;

  // These run on the streaming thread. plan() may change the crops and the selection.
  virtual Attach plan(Pass& pass) = 0;
  // What follows has nothing to do with earlier frames, or goes through another model.
  virtual void forget_frames() {}
  // The size of a crop of a frame's region.
  virtual Size crop_size(Size region) const { return region; }

  // What the property `classes` of a detector holds.
  virtual std::string chosen_classes() const { return {}; }

  Contribution contribution() const override;

  // Null before the first caps. From any thread.
  std::shared_ptr<const LoadedModel> model() const { return model_slot_.current(); }

 private:
  enum class RegionSource { full_frame, roi_list };

  // Those that say how a frame becomes the model's input.
  static std::vector<Property> recipe_properties();

  void start() override;
  void stop() override;
  void set_caps(GstCaps* caps) override;
  void observe(GstEvent* event) override;
  void propose_allocation(GstQuery* query) override;
  Work submit(Ref<GstBuffer>& buffer) override;
  void cancel() override;
  Ref<GstCaps> allowed_caps() const override;
  bool answer_context_query(GstPad* pad, GstQuery* query) const override;

  Tuning read_tuning() const;
  OwnedStructure statistics() const { return statistics_.to_structure(typical_delay()); }

  void open(const GstCaps* caps);
  int frames_to_hold() const;
  std::optional<Size> expected_picture() const;
  void use(std::shared_ptr<const LoadedModel> model);
  void follow_model_property();
  bool is_behind();
  Frame import_frame(GstBuffer* buffer, Size stored);
  Event run_crops(GstBuffer* buffer, const VisibleArea& area, Pass& pass);
  Event start_crops(Frame frame, const VisibleArea& area, Pass& pass);
  void decode_crops(Pass& pass, const Rect& picture);
  void dump(const Pass& pass, const Job& job, size_t crop_number) const;

  // Properties.
  std::string model_;
  std::string prompts_;
  std::string text_model_;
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
  std::string inputs_;
  std::string labels_file_;
  std::string labels_;
  float threshold_{};
  float iou_threshold_{};
  unsigned inference_interval_{};
  RegionSource inference_region_{};
  std::string object_class_;
  std::string roi_;
  bool no_block_{};
  float max_lag_{};
  float motion_threshold_{};
  unsigned batch_size_{};
  unsigned nireq_{};
  std::string model_instance_id_;
  ZeroCopy zero_copy_{};
  Tuning tuning_{};
  std::string tuning_cache_;
  std::string dump_input_;
  std::atomic<bool> model_was_set_ = false;

  // Fixed before the first frame.
  Task task_;
  EngineSlot engine_slot_;
  std::shared_ptr<Engine> engine_;
  ModelSettings first_settings_;
  RegionChoice region_choice_;
  std::optional<Size> crop_room_;  // What the last objects fitted into, if they were small.
  std::filesystem::path dump_folder_;

  // The streaming thread's.
  std::optional<FrameImporter> importer_;
  GstVideoInfo info_{};
  StreamOrientation stream_orientation_;
  Orientation orientation_;  // Of the newest frame.
  int most_frames_ = 0;      // What upstream was asked to have surfaces for.
  std::deque<Event> running_;
  UpstreamCheck upstream_;
  std::vector<WantedLabels> wanted_;
  LagWatch lag_watch_;
  bool must_look_ = true;  // Nothing that was found so far holds for the next frame.
  std::shared_ptr<RecurrentState> state_;
  std::optional<MotionGate> motion_gate_;
  // The last run of the model, which a still frame repeats.
  struct Look {
    std::shared_ptr<const LoadedModel> model;
    float threshold = 0;
    std::vector<Crop> crops;
    Event done;
  } last_look_;

  ModelSlot model_slot_;
  std::shared_ptr<const Vocabulary> vocabulary_;  // Under the settings' lock.
  std::atomic<bool> stamps_ = false;
  Statistics statistics_;
};

}  // namespace clnn::gst
