// The properties of InferenceElement, and the checks on them.

#include <unistd.h>

#include <charconv>
#include <cmath>

#include "engine/base/error.h"
#include "gst/infer/inference_element.h"
#include "gst/infer/labels.h"
#include "gst/support/property.h"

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

std::optional<int> unless_zero(unsigned value) {
  return value == 0 ? std::nullopt : std::optional(static_cast<int>(value));
}

}  // namespace

std::vector<Property> InferenceElement::properties_with(const std::vector<Property>& own) {
  using Self = InferenceElement;
  std::vector<Property> table{
      property(&Self::model_, {"model", "Path of an ONNX file"}),
      property(&Self::device_, {"device", EngineSlot::kSelectorDescription}, "auto"),
      property(&Self::precision_, {"precision", "How weights and activations are stored"},
               "GstClnnPrecision",
               {{Precision::automatic, "auto", "FP16 where it is faster"},
                {Precision::fp32, "fp32", "32-bit floats"},
                {Precision::fp16, "fp16", "16-bit floats, summed in 32 bits"}}),
      property(&Self::preset_,
               {"preset",
                "Model family, which sets pre-processing and decoding; recognised if "
                "not set"}),
      property(&Self::color_order_, {"color-order", "Order of the model's input channels"},
               "GstClnnColorOrder",
               {{std::nullopt, "auto", "From the preset"},
                {ColorOrder::rgb, "rgb", "Red first"},
                {ColorOrder::bgr, "bgr", "Blue first"}}),
      property(&Self::mean_,
               {"mean", "Subtracted from each channel, on the 0..255 scale: one number or three"}),
      property(&Self::std_,
               {"std", "Divides each channel, on the 0..255 scale: one number or three"}),
      property(&Self::resize_, {"resize", "How a frame is fitted into the model's input"},
               "GstClnnResize",
               {{std::nullopt, "auto", "From the preset"},
                {ResizeMode::stretch, "stretch", "Fill the input"},
                {ResizeMode::letterbox, "letterbox", "Keep the aspect; pad around"},
                {ResizeMode::letterbox_top_left, "letterbox-top-left",
                 "Keep the aspect; pad to the right and below"}}),
      property(&Self::pad_value_, {"pad-value", "Level of the padding; -1 takes the preset's"},
               {-1, 255, -1}),
      property(&Self::input_width_, {"input-width", "Of the model's input; 0 takes the model's"},
               {0, kMaxInputSide, 0}),
      property(&Self::input_height_, {"input-height", "Of the model's input; 0 takes the model's"},
               {0, kMaxInputSide, 0}),
      property(&Self::labels_file_, {"labels-file", "UTF-8 file with one class name a line"}),
      property(&Self::labels_, {"labels", "Class names with commas between them"}),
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
  table.insert(table.end(), own.begin(), own.end());
  return table;
}

InferenceElement::ModelSettings InferenceElement::read_model_settings() const {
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
  return {.path = path,
          .precision = setting(precision_),
          .preset = setting(preset_),
          .overrides = {.input_width = unless_zero(setting(input_width_)),
                        .input_height = unless_zero(setting(input_height_)),
                        .color_order = setting(color_order_),
                        .mean = parse_channels("mean", setting(mean_)),
                        .std = deviations,
                        .resize = setting(resize_),
                        .pad_value = pad_value < 0 ? std::nullopt : std::optional(pad_value)},
          .batch_size = static_cast<int>(setting(batch_size_)),
          .batches_in_flight = static_cast<int>(setting(nireq_)),
          .instance_id = setting(model_instance_id_),
          .tuning = setting(tuning_),
          .tuning_cache = setting(tuning_cache_)};
}

std::vector<std::string> InferenceElement::read_user_labels() const {
  const std::string file = setting(labels_file_);
  const std::string list = setting(labels_);
  require(file.empty() || list.empty(), "Both labels and labels-file are set. Set only one.");
  if (!file.empty()) return read_labels_file(file);
  if (!list.empty()) return parse_label_list(list);
  return {};
}

}  // namespace clnn::gst
