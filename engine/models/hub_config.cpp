#include "engine/models/hub_config.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/base/files.h"

namespace clnn {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t kMaxFileMib = 16;
constexpr int kMaxDepth = 32;
constexpr const char* kConfig = "config.json";
constexpr const char* kPreprocessor = "preprocessor_config.json";

constexpr std::pair<std::string_view, const char*> kDetectorPresets[] = {
    {"detr", "detr"},
    {"yolos", "detr"},
    {"table-transformer", "detr"},
    {"rt_detr", "rtdetr-raw"},
    {"rt_detr_v2", "rtdetr-raw"},
    {"d_fine", "rtdetr-raw"},
    {"conditional_detr", "rfdetr"},
    {"deformable_detr", "rfdetr"},
    {"dab-detr", "rfdetr"},
    {"rf_detr", "rfdetr"},
};

constexpr std::pair<std::string_view, const char*> kPromptedPresets[] = {
    {"owlvit", "owl-vit"}, {"owlv2", "owlv2"}, {"clip", "clip"}, {"siglip", "siglip"}};

template <typename Read>
void parse(const char* name, std::string_view text, Read read) {
  if (text.empty()) return;
  with_context(name, [&] {
    try {
      read(Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& value) {
        require(depth <= kMaxDepth, "it is nested more than {} deep", kMaxDepth);
        return !value.is_null();
      }));
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();  // It starts with the exception's name.
      fail("{}", cause.substr(cause.find(' ') + 1));
    }
  });
}

std::array<float, 3> channels(const Json& value, double factor) {
  const Json list = value.is_array() ? value : Json::array({value});
  require(list.size() == 1 || list.size() == 3,
          "a mean or a deviation must be one number or three");
  std::array<float, 3> all{};
  for (size_t i = 0; i < all.size(); ++i) {
    const double level = list[i % list.size()].get<double>() * factor;
    require(std::abs(level) < 1e9, "a mean or a deviation is out of range");
    all[i] = static_cast<float>(level);
  }
  return all;
}

int side(const Json& value) {
  require(value.get<double>() >= 1 && value.get<double>() <= 8192, "a size must be from 1 to 8192");
  return value.get<int>();
}

float fraction(double value) { return static_cast<float>(std::clamp(value, 0.1, 1.0)); }

// Nothing for a size that follows the picture.
std::optional<Size> size_in(const Json& value) {
  if (value.is_number()) return Size{side(value), side(value)};
  if (value.is_array()) return Size{side(value.at(1)), side(value.at(0))};
  if (value.contains("height")) return Size{side(value.at("width")), side(value.at("height"))};
  if (value.contains("longest_edge") || !value.contains("shortest_edge")) return {};
  return Size{side(value["shortest_edge"]), side(value["shortest_edge"])};
}

void read_preprocessor(const Json& config, SideFile& side_file) {
  const double unit =
      config.value("do_rescale", true) ? 1 / config.value("rescale_factor", 1.0 / 255) : 1;
  const bool normalises = config.value("do_normalize", config.contains("image_mean"));
  side_file.mean = channels(normalises ? config.at("image_mean") : Json(0), unit);
  side_file.std = channels(normalises ? config.at("image_std") : Json(1), unit);
  RecipeOverrides& recipe = side_file.recipe;
  recipe.color_order =
      config.value("do_flip_channel_order", false) ? ColorOrder::bgr : ColorOrder::rgb;
  const bool pads = side_file.preset == "owlv2" && config.value("do_pad", true);
  recipe.resize = pads ? ResizeMode::letterbox_top_left : ResizeMode::stretch;
  const std::optional<Size> size = config.contains("size") && !config.contains("max_size")
                                       ? size_in(config["size"])
                                       : std::nullopt;
  if (!size) return;
  side_file.input = size;
  // ConvNeXt's processor, which ResNet has too, crops only below this size.
  constexpr int kSmallestStretched = 384;
  if (config.value("do_center_crop", false) && config.contains("crop_size")) {
    const Size crop = size_in(config["crop_size"]).value_or(*size);
    side_file.input = crop;
    const bool is_stretched = config["size"].contains("height") && crop == *size;
    if (!is_stretched) recipe.resize = ResizeMode::crop;
    recipe.crop_fraction = fraction(static_cast<double>(crop.height) / size->height);
  } else if (config.contains("crop_pct") && size->height < kSmallestStretched) {
    recipe.resize = ResizeMode::crop;
    recipe.crop_fraction = fraction(config["crop_pct"]);
  }
}

void read_timm(const Json& config, SideFile& side_file) {
  const Json& training = config.at("pretrained_cfg");
  side_file.mean = channels(training.at("mean"), 255);
  side_file.std = channels(training.at("std"), 255);
  const Json& shape = training.at("input_size");
  side_file.input = {side(shape.at(2)), side(shape.at(1))};
  side_file.recipe.resize = ResizeMode::crop;
  side_file.recipe.crop_fraction = fraction(training.value("crop_pct", 0.875));
  side_file.preset = config.value("num_classes", 0) > 0 ? "classifier" : "embedding";
  side_file.labels = config.value("label_names", std::vector<std::string>());
}

std::vector<std::string> labels_in(const Json& by_number) {
  std::vector<std::string> labels(by_number.size());
  for (const auto& [key, name] : by_number.items()) {
    size_t number = labels.size();
    std::from_chars(key.data(), key.data() + key.size(), number);
    require(number < labels.size(), "id2label must number its classes from 0, but has \"{}\"", key);
    labels[number] = name;
  }
  return labels;
}

void read_config(const Json& config, SideFile& side_file) {
  if (config.contains("pretrained_cfg")) return read_timm(config, side_file);
  const auto kinds = config.value("architectures", std::vector<std::string>());
  const auto is_for = [&](std::string_view task) {
    return !kinds.empty() && kinds[0].find(task) != std::string::npos;
  };
  for (const auto& [type, preset] : kPromptedPresets) {
    const std::string stated = config.value("model_type", "");
    if ((stated != type && stated != std::string(type) + "_vision_model") || is_for("ForImage"))
      continue;
    side_file.preset = preset;
    return;
  }
  if (is_for("ForImageClassification")) side_file.preset = "classifier";
  if (is_for("ForSemanticSegmentation")) side_file.preset = "semantic";
  if (is_for("ForDepthEstimation"))
    side_file.preset = is_for("DepthAnything") ? "depth-anything" : "midas";
  for (const auto& [type, preset] : kDetectorPresets) {
    if (is_for("ForObjectDetection") && config.value("model_type", "") == type)
      side_file.preset = preset;
  }
  // A bare backbone has placeholders there.
  if (is_for("For") && !is_for("ForDepth") && config.contains("id2label"))
    side_file.labels = labels_in(config["id2label"]);
}

}  // namespace

void parse_hub_config(std::string_view config, std::string_view preprocessor, SideFile& side_file) {
  parse(kConfig, config, [&](const Json& fields) { read_config(fields, side_file); });
  parse(kPreprocessor, preprocessor,
        [&](const Json& fields) { read_preprocessor(fields, side_file); });
  // The presets of classes stand for no one recipe of these.
  if (!side_file.std && (side_file.preset == "classifier" || side_file.preset == "semantic"))
    side_file.preset.clear();
}

fs::path read_hub_config(const fs::path& model, SideFile& side_file) {
  std::error_code absent;
  const bool is_folder = fs::is_directory(model, absent);
  const std::string name = model.filename();
  if (!is_folder && !name.starts_with("model") && !name.starts_with("vision_model")) return {};
  fs::path folder = is_folder ? model : model.parent_path();
  if (folder.filename() == "onnx" && !fs::exists(folder / kConfig, absent))
    folder = folder.parent_path();
  const auto text_of = [&](const char* name) {
    return fs::is_regular_file(folder / name, absent) ? read_file(folder / name, kMaxFileMib) : "";
  };
  return with_context("cannot use the model's folder " + folder.string(), [&]() -> fs::path {
    const std::string config = text_of(kConfig);
    const std::string preprocessor = text_of(kPreprocessor);
    // Many programs have a config.json.
    if (preprocessor.empty() && config.find("\"pretrained_cfg\"") == config.npos &&
        config.find("\"architectures\"") == config.npos) {
      return {};
    }
    parse_hub_config(config, preprocessor, side_file);
    return folder / (preprocessor.empty() ? kConfig : kPreprocessor);
  });
}

}  // namespace clnn
