#include "engine/models/model_info.h"

#include <glib.h>

#include <cmath>
#include <span>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/owned.h"
#include "engine/base/text.h"
#include "engine/models/hub_config.h"
#include "engine/models/side_file.h"
#include "engine/onnx/model_folder.h"

namespace clnn {
namespace {

constexpr size_t kMaxFileMib = 1;
constexpr const char* kMainSection = "modelinfo";

// By how an id starts, longest first. They are those of Collabora's tensor id registry.
constexpr std::pair<std::string_view, const char*> kPresetsById[] = {
    {"yolo-v8-out-normalized", "yolov8-normalized"},
    {"yolo-v8-segmentation-out", "yolov8-seg"},
    {"yolo-v8-pose-out", "yolov8-pose"},
    {"yolo-v8-obb-out", "yolov8-obb"},
    {"yolo-v8-out", "yolov8"},
    {"yolo-26-end2end-out", "yolo-end2end"},
    {"yolox-out", "yolox"},
    {"ultra-lightweight-face-detection", "ssd"},
    {"ssd-mobilenet-v1", "ssd"},
    {"classification-generic", "classifier"},
};

using Strings = Owned<char*, g_strfreev>;

class KeyFile {
 public:
  explicit KeyFile(std::string_view text) {
    require(g_utf8_validate_len(text.data(), text.size(), nullptr),
            "it is not UTF-8 text. Save it as UTF-8.");
    g_autoptr(GError) error = nullptr;
    g_key_file_load_from_data(file_.get(), text.data(), text.size(), G_KEY_FILE_NONE, &error);
    if (error != nullptr) fail("{}", error->message);
  }

  std::vector<std::string> sections() const {
    gsize count = 0;
    const Strings names(g_key_file_get_groups(file_.get(), &count));
    return {names.get(), names.get() + count};
  }

  // Empty if the key is not there.
  std::string text(const std::string& section, const char* key) const {
    g_autofree char* value = g_key_file_get_value(file_.get(), section.c_str(), key, nullptr);
    return value != nullptr ? g_strstrip(value) : "";
  }

  std::vector<double> numbers(const std::string& section, const char* key) const {
    const std::string list = text(section, key);
    const Strings items(g_strsplit_set(list.c_str(), ",;", -1));
    std::vector<double> values;
    for (char* item : std::span(items.get(), g_strv_length(items.get()))) {
      if (*g_strstrip(item) == '\0') continue;
      char* end = nullptr;
      values.push_back(g_ascii_strtod(item, &end));
      require(*end == '\0' && std::abs(values.back()) < 1e9,
              "{} of [{}] must be numbers, but is {}", key, section, list);
    }
    return values;
  }

 private:
  Owned<GKeyFile, g_key_file_unref> file_{g_key_file_new()};
};

// A byte of 0 becomes the first of a pair, and one of 255 the second.
void read_ranges(const std::vector<double>& ends, SideFile& side_file) {
  if (ends.empty()) return;
  require(ends.size() == 2 || ends.size() == 6,
          "ranges must be one pair of numbers, or three pairs");
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{};
  for (size_t channel = 0; channel < 3; ++channel) {
    const double low = ends[2 * channel % ends.size()];
    const double high = ends[2 * channel % ends.size() + 1];
    require(std::abs(high - low) > 1e-9, "the two ends of a range must differ");
    deviation[channel] = static_cast<float>(255 / (high - low));
    mean[channel] = static_cast<float>(0 - low * 255 / (high - low));
  }
  side_file.mean = mean;
  side_file.std = deviation;
}

void read_picture(const KeyFile& keys, const std::string& section, SideFile& side_file) {
  const std::vector<double> dims = keys.numbers(section, "dims");
  if (!dims.empty() && dims.size() != 4) return;  // Another input.
  read_ranges(keys.numbers(section, "ranges"), side_file);
  if (dims.empty()) return;
  const size_t height = dims[1] == 1 || dims[1] == 3 ? 2 : 1;
  if (dims[height] > 0 && dims[height + 1] > 0)
    side_file.input = {static_cast<int>(dims[height + 1]), static_cast<int>(dims[height])};
}

void parse(const KeyFile& keys, ModelInfo& info) {
  const std::string version = keys.text(kMainSection, "version");
  require(version.starts_with("1."), "it needs a section [{}] with version=1.0, but has version={}",
          kMainSection, version);
  info.group_id = keys.text(kMainSection, "group-id");
  std::vector ids{info.group_id};
  for (const std::string& section : keys.sections()) {
    const std::string direction = keys.text(section, "dir");
    if (direction == "input") read_picture(keys, section, info.side_file);
    const std::string id = keys.text(section, "id");
    if (direction == "output" && !id.empty()) ids.push_back(info.tensor_ids[section] = id);
  }
  for (const auto& [start, preset] : kPresetsById) {
    if (std::ranges::none_of(
            ids, [&start = start](const std::string& id) { return id.starts_with(start); }))
      continue;
    info.side_file.preset_prefix = preset;
    return;
  }
}

}  // namespace

ModelInfo read_model_info(const std::filesystem::path& path) {
  const std::filesystem::path model = onnx_file_of(path);
  ModelInfo info;
  info.file = read_hub_config(path, info.side_file);
  for (const std::filesystem::path& file :
       {std::filesystem::path(model) += ".modelinfo",
        std::filesystem::path(model).replace_extension(".modelinfo")}) {
    if (std::error_code missing; !std::filesystem::is_regular_file(file, missing)) continue;
    info.file = file;
    with_context(fmt::format("cannot use the model description {}", file.string()), [&] {
      parse(KeyFile(without_byte_order_mark(read_file(file, kMaxFileMib))), info);
    });
    break;
  }
  if (read_side_file(model, info.side_file)) info.file = side_file_path(model);
  return info;
}

}  // namespace clnn
