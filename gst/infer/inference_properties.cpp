// The properties of InferenceElement, and the checks on them.

#include <unistd.h>

#include <charconv>
#include <cmath>

#include "engine/base/error.h"
#include "engine/dispatch/tuning_cache.h"
#include "engine/models/labels.h"
#include "engine/models/side_file.h"
#include "gst/infer/inference_element.h"
#include "gst/memory/frame_caps.h"
#include "gst/support/property.h"
#include "gst/video/unpacked_frame.h"

namespace clnn::gst {
namespace {

constexpr unsigned kMaxInputSide = 16384;

// One number for all channels, or one for each.
std::optional<std::array<float, 3>> parse_channels(const char* name, const std::string& text) {
  if (text.empty()) return {};
  const std::vector<std::string> items = split_list(text);
  bool valid = items.size() == 1 || items.size() == 3;
  std::array<float, 3> values{};
  for (size_t i = 0; valid && i < values.size(); ++i) {
    const std::string& item = items[i % items.size()];
    const auto [end, error] = std::from_chars(item.data(), item.data() + item.size(), values[i]);
    valid = error == std::errc() && end == item.data() + item.size() && std::isfinite(values[i]);
  }
  require(valid, "{} must be one number or three, such as 123.7,116.3,103.5, but is: {}", name,
          text);
  return values;
}

std::vector<std::string> read_user_labels(const std::string& file, const std::string& list) {
  require(file.empty() || list.empty(), "Both labels and labels-file are set. Set only one.");
  if (!file.empty()) return read_labels_file(file);
  if (!list.empty()) return parse_label_list(list);
  return {};
}

std::optional<int> unless_zero(unsigned value) {
  return value == 0 ? std::nullopt : std::optional(static_cast<int>(value));
}

template <typename T>
Choice<std::optional<T>> choice(T value, const char* description) {
  return {value, name_of(value), description};
}

}  // namespace

std::vector<Property> InferenceElement::recipe_properties() {
  using Self = InferenceElement;
  return {
      property(&Self::color_order_, {"color-order", "Order of the model's input channels"},
               "GstClnnColorOrder",
               {{std::nullopt, "auto", "From the preset"},
                choice(ColorOrder::rgb, "Red first"),
                choice(ColorOrder::bgr, "Blue first"),
                choice(ColorOrder::grey, "Brightness alone")}),
      property(&Self::mean_,
               {"mean", "Subtracted from each channel, on the 0..255 scale: one number or three"}),
      property(&Self::std_,
               {"std", "Divides each channel, on the 0..255 scale: one number or three"}),
      property(
          &Self::resize_, {"resize", "How a frame is fitted into the model's input"},
          "GstClnnResize",
          {{std::nullopt, "auto", "From the preset"},
           choice(ResizeMode::stretch, "Fill the input"),
           choice(ResizeMode::letterbox, "Keep the aspect; pad around"),
           choice(ResizeMode::letterbox_top_left, "Keep the aspect; pad to the right and below"),
           choice(ResizeMode::crop, "Keep the aspect; take the middle"),
           choice(ResizeMode::shrink, "As letterbox-top-left, but never enlarge"),
           choice(ResizeMode::shrink_to_multiple,
                  "As shrink, then stretch to the nearest multiples of 32"),
           choice(ResizeMode::height, "Fill the height; pad to the right, or squeeze")}),
      property(&Self::pad_value_, {"pad-value", "Level of the padding; -1 takes the preset's"},
               {-1, 255, -1}),
      property(&Self::input_width_, {"input-width", "Of the model's input; 0 takes the model's"},
               {0, kMaxInputSide, 0}),
      property(&Self::input_height_, {"input-height", "Of the model's input; 0 takes the model's"},
               {0, kMaxInputSide, 0}),
  };
}

ElementClass InferenceElement::describe_as(Task task, const char* type_name, const char* title,
                                           const char* description,
                                           const std::vector<Property>& own) {
  using Self = InferenceElement;
  // Also for the same value, as the file may be new.
  const auto reloading = [](const Property& row) { return flagging(row, &Self::model_was_set_); };
  std::vector<Property> table{
      reloading(
          property(&Self::model_,
                   {"model", "Path of an ONNX file; a new one takes over once it is built", true})),
      property(&Self::device_, {"device", EngineSlot::kSelectorDescription}, "auto"),
      property(
          &Self::precision_, {"precision", "How weights and activations are stored"},
          "GstClnnPrecision",
          {{Precision::automatic, "auto", "FP16 where it is faster, and INT8 for a quantised file"},
           {Precision::fp32, "fp32", "32-bit floats"},
           {Precision::fp16, "fp16", "16-bit floats, summed in 32 bits"}}),
      property(&Self::preset_,
               {"preset",
                "Model family, which sets pre-processing and decoding; recognised if "
                "not set"}),
      property(&Self::inputs_, {"inputs",
                                "For the model's other inputs, NAME=VALUE with commas between "
                                "them: a constant, or the output to feed back"}),
      property(&Self::labels_file_,
               {"labels-file", "UTF-8 file with one class name a line, or YAML or JSON"}),
      property(&Self::labels_, {"labels", "Class names with commas between them"}),
      property(&Self::threshold_,
               {"threshold", "The lowest score that is kept; -1 takes the preset's", true},
               {-1, 1, -1}),
      property(
          &Self::iou_threshold_,
          {"iou-threshold",
           "Of two boxes of a class that overlap more, the worse is dropped; -1 takes the preset's",
           true},
          {-1, 1, -1}),
      property(&Self::inference_region_, {"inference-region", "What the model runs on"},
               "GstClnnInferenceRegion",
               {{RegionSource::full_frame, "full-frame", "The frame"},
                {RegionSource::roi_list, "roi-list", "Each object that was found upstream"}}),
      property(&Self::object_class_, {"object-class",
                                      "Look only at the objects with these labels, with commas "
                                      "between them; implies roi-list"}),
      property(&Self::roi_,
               {"roi", "Look only at this part of the frame: left,top,right,bottom in pixels"}),
      property(
          &Self::no_block_,
          {"no-block", "Skip frames while the device is behind, so that a live source never waits"},
          false),
      property(
          &Self::max_lag_,
          {"max-lag",
           "Skip frames of a live source once the model is so many seconds behind; 0 never does",
           true},
          {0, 3600, 0.5F}),
      property(&Self::motion_threshold_,
               {"motion-threshold",
                "Repeat the last results while less than this fraction of the picture has moved; 0 "
                "never does",
                true},
               {0, 1, 0}),
      property(&Self::inference_interval_, {"inference-interval", "Run on every Nth frame", true},
               {1, G_MAXUINT, 1}),
      property(&Self::batch_size_, {"batch-size", "The largest batch; 0 chooses"}, {0, 1024, 0}),
      property(&Self::nireq_, {"nireq", "Batches in flight; 0 chooses"}, {0, 1024, 0}),
      property(&Self::model_instance_id_,
               {"model-instance-id", "Elements share a model only if this is equal too"}),
      property(&Self::zero_copy_, {"zero-copy", "Whether frames may be copied through the host"},
               "GstClnnZeroCopy",
               {{ZeroCopy::automatic, "auto", "Copy only if there is no other way, and say why"},
                {ZeroCopy::require, "require", "Fail rather than copy"},
                {ZeroCopy::off, "off", "Always copy, from system memory"}}),
      property(
          &Self::tuning_, {"tuning", "How each layer's kernel is chosen"}, "GstClnnTuning",
          {{Tuning::cache, "cache", "From the tuning cache, else by estimate"},
           {Tuning::off, "off", "By estimate"},
           {Tuning::tune, "tune", "Measure what the tuning cache lacks, before the first frame"}}),
      property(&Self::tuning_cache_,
               {"tuning-cache", "The tuning cache's file, if not the default"}),
      property(&Self::dump_input_,
               {"dump-input", "Folder that gets a PNG of each picture as the model sees it"}),
      property(&Self::statistics,
               {"stats", "Device, frames, batches, delay, routes and copies so far"}),
  };
  std::ranges::move(recipe_properties(), std::back_inserter(table));
  if (task == Task::detect || task == Task::classify) {
    table.push_back(reloading(
        property(&Self::prompts_,
                 {"prompts", "What to look for, with commas between: red backpack,dog", true})));
    table.push_back(
        property(&Self::text_model_,
                 {"text-model", "The text tower for prompts, if it is a file of its own"}));
  }
  table.insert(table.end(), own.begin(), own.end());
  const Ref<GstCaps> caps = with_unpackable(any_inference_caps());
  return {element_for(task), type_name, title, "Filter/Analyzer/Video",
          description,       caps,      caps,  table};
}

Tuning InferenceElement::read_tuning() const {
  if (const Tuning tuning = setting(tuning_); tuning != Tuning::tune) return tuning;
  const TuningCache cache(setting(tuning_cache_));
  if (cache.prepare()) return Tuning::tune;
  post(
      GST_MESSAGE_WARNING,
      fmt::format("Nothing is tuned, as {} cannot be written. Set tuning-cache to a file that can.",
                  cache.file().string()));
  return Tuning::cache;
}

ModelSettings InferenceElement::read_model_settings() const {
  const std::string path = setting(model_);
  require(!path.empty(), "No model is set. Set model to the path of an ONNX file.");
  // The model is opened when caps come, which with a silent camera is never.
  if (access(path.c_str(), R_OK) != 0) {
    fail("Cannot read the model {}: {}. Set model to the path of an ONNX file.", path,
         std::generic_category().message(errno));
  }

  const float pad_value = setting(pad_value_);
  const auto deviations = parse_channels("std", setting(std_));
  require(!deviations || std::ranges::count(*deviations, 0.0F) == 0,
          "std must not be 0, as pixels are divided by it");
  ModelSettings settings{.labels = read_user_labels(setting(labels_file_), setting(labels_)),
                         .labels_file = setting(labels_file_),
                         .classes = chosen_classes(),
                         .info = read_model_info(path),
                         .prompts = split_list(setting(prompts_)),
                         .text_model = setting(text_model_)};
  settings.options = {
      .model = path,
      .hints = {.task = task_,
                .preset = setting(preset_),
                .overrides = {.input_width = unless_zero(setting(input_width_)),
                              .input_height = unless_zero(setting(input_height_)),
                              .color_order = setting(color_order_),
                              .mean = parse_channels("mean", setting(mean_)),
                              .std = deviations,
                              .resize = setting(resize_),
                              .pad_value = pad_value < 0 ? std::nullopt : std::optional(pad_value)},
                .side_file = settings.info.side_file,
                // It tells a detector nothing, and must not keep equal ones apart.
                .label_count = task_ == Task::detect ? 0 : settings.labels.size(),
                .inputs = parse_input_roles(setting(inputs_))},
      .precision = setting(precision_),
      .batch_size = static_cast<int>(setting(batch_size_)),
      .batches_in_flight = static_cast<int>(setting(nireq_)),
      .instance_id = setting(model_instance_id_),
      .tuning = read_tuning(),
      .tuning_cache = setting(tuning_cache_)};
  return settings;
}

RegionChoice InferenceElement::read_region_choice() const {
  const std::vector<std::string> labels = split_list(setting(object_class_));
  return {setting(inference_region_) == RegionSource::roi_list || !labels.empty(), labels,
          parse_roi(setting(roi_))};
}

}  // namespace clnn::gst
