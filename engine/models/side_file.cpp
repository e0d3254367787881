#include "engine/models/side_file.h"

#include <charconv>
#include <cmath>
#include <sstream>

#include "engine/base/files.h"
#include "engine/models/box_layout.h"
#include "engine/models/json_fields.h"

namespace clnn {
namespace {

using Json = JsonFields::Json;

constexpr size_t kMaxFileMib = 16;
constexpr int kMaxDepth = 8;
constexpr int kVersion = 1;
constexpr int kMaxSide = 8192;

Json parse(std::string_view text) try {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    require(depth <= kMaxDepth, "it is nested more than {} deep", kMaxDepth);
    return true;
  };
  return Json::parse(text, limit_depth, /*allow_exceptions=*/true, /*ignore_comments=*/true);
} catch (const Json::exception& error) {
  const std::string_view cause = error.what();  // It starts with the exception's name.
  fail("it is not JSON: {}", cause.substr(cause.find(' ') + 1));
}

void read_channels(JsonFields& fields, const char* key, std::optional<std::array<float, 3>>& to) {
  const Json* value = fields.find(key);
  if (value == nullptr) return;
  const Json list = value->is_array() ? *value : Json::array({*value});
  const auto is_level = [](const Json& each) {
    return each.is_number() && std::abs(each.get<double>()) < 1e9;
  };
  require((list.size() == 1 || list.size() == 3) && std::ranges::all_of(list, is_level),
          R"("{}" must be one number or three, on the scale from 0 to 255)", key);
  to = {list[0], list[1 % list.size()], list[2 % list.size()]};
}

void read_recipe(JsonFields& fields, RecipeOverrides& recipe) {
  fields.read_number("input-width", recipe.input_width, 1, kMaxSide);
  fields.read_number("input-height", recipe.input_height, 1, kMaxSide);
  fields.read_choice<ColorOrder>("color-order", recipe.color_order, kColorOrderNames);
  read_channels(fields, "mean", recipe.mean);
  read_channels(fields, "std", recipe.std);
  fields.read_choice<ResizeMode>("resize", recipe.resize, kResizeModeNames);
  fields.read_number("pad-value", recipe.pad_value, 0, 255);
  fields.read_number("crop-fraction", recipe.crop_fraction, 0.1, 1);
  fields.read_number("crop-scale", recipe.crop_scale, 0, 16);
}

// NOLINTNEXTLINE(misc-no-recursion): parse() limits the depth.
bool append_numbers(const Json& value, std::vector<double>& to) {
  if (value.is_number()) to.push_back(value.get<double>());
  if (!value.is_array()) return value.is_number();
  for (const Json& each : value) {  // NOLINT(readability-use-anyofallof)
    if (!append_numbers(each, to)) return false;
  }
  return true;
}

void read_input_roles(const Json& object, InputRoles& roles) {
  require(object.is_object(), R"("inputs" must be like {{"mask": 1, "state": "next_state"}})");
  for (const auto& item : object.items()) {
    InputRole role;
    if (item.value().is_string()) role.output = item.value();
    require(
        !role.output.empty() || (append_numbers(item.value(), role.values) && !role.values.empty()),
        R"(the input "{}" must be given a number, a list of numbers or the name of an output)",
        item.key());
    roles[item.key()] = std::move(role);
  }
}

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? ""
                                    : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

std::optional<double> as_number(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number =
      error == std::errc() && end == text.data() + text.size() && std::isfinite(number);
  return is_number ? std::optional(number) : std::nullopt;
}

}  // namespace

InputRoles parse_input_roles(std::string_view text) {
  InputRoles roles;
  if (text.starts_with('{')) {
    with_context("inputs", [&] { read_input_roles(parse(text), roles); });
    return roles;
  }
  InputRole* role = nullptr;
  std::istringstream items{std::string(text)};
  for (std::string item; std::getline(items, item, ',');) {
    const size_t equals = item.find('=');
    const bool is_named = equals != std::string::npos;
    if (is_named) role = &(roles[trimmed(item.substr(0, equals))] = {});
    const std::string value = trimmed(is_named ? item.substr(equals + 1) : item);
    const std::optional<double> number = as_number(value);
    require(role != nullptr && role->output.empty() && (number || (is_named && !value.empty())),
            "inputs must be like mask=1,size=640,480,state=next_state, but is: {}", text);
    if (number) {
      role->values.push_back(*number);
    } else {
      role->output = value;
    }
  }
  return roles;
}

std::filesystem::path side_file_path(const std::filesystem::path& model) {
  return std::filesystem::path(model).replace_extension(".clnn.json");
}

void parse_side_file(std::string_view text, SideFile& side_file) {
  const Json document = parse(text);
  JsonFields fields(document);
  int version = kVersion;
  fields.read_number("version", version, 1, 1e6);
  require(version <= kVersion, "it has version {}, and needs a later release", version);
  fields.read("preset", side_file.preset, R"("yolov8")");
  read_recipe(fields, side_file.recipe);
  fields.read_number("threshold", side_file.threshold, 0, 1);
  fields.read_number("iou-threshold", side_file.iou_threshold, 0, 1);
  fields.read("labels", side_file.labels, R"(["cat", "dog"])");
  fields.read_number("blank", side_file.blank, -1e6, 1e6);
  if (const Json* decoder = fields.find("decoder")) {
    side_file.decoder = decoder->dump();
    with_context(R"("decoder")", [&] { with_fields({}, side_file.decoder); });
  }
  if (const Json* inputs = fields.find("inputs")) read_input_roles(*inputs, side_file.inputs);
  fields.refuse_other_keys();
}

bool read_side_file(const std::filesystem::path& model, SideFile& side_file) {
  const std::filesystem::path file = side_file_path(model);
  if (std::error_code missing; !std::filesystem::is_regular_file(file, missing)) return false;
  with_context(fmt::format("cannot use the model description {}", file.string()),
               [&] { parse_side_file(read_file(file, kMaxFileMib), side_file); });
  return true;
}

}  // namespace clnn
