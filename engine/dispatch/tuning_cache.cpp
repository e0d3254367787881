#include "engine/dispatch/tuning_cache.h"

#include <cmath>
#include <mutex>
#include <nlohmann/json.hpp>
#include <random>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/device/disk_cache.h"
#include "engine/dispatch/describe.h"
#include "engine/dispatch/layer_geometry.h"
#include "engine/dispatch/shipped_tuning.h"

namespace clnn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuningCache::Entry, kernel, parameters, microseconds)

namespace {

namespace fs = std::filesystem;

constexpr int kFormat = 1;
constexpr size_t kMaxFileMib = 64;

std::optional<TuningCache::Entries> read_entries(const fs::path& file) {
  if (std::error_code error; !fs::is_regular_file(file, error)) return {};
  try {
    const auto json = nlohmann::json::parse(read_file(file, kMaxFileMib));
    if (json.at("format") == kFormat) return json.at("devices").get<TuningCache::Entries>();
  } catch (const Error&) {
  } catch (const nlohmann::json::exception&) {
  }
  return {};
}

using DeviceEntries = TuningCache::Entries::mapped_type;

std::optional<size_t> find_in(const DeviceEntries& entries, const Problem& problem,
                              const std::vector<Choice>& choices) {
  const auto entry = entries.find(problem_key(problem));
  for (size_t i = 0; entry != entries.end() && i < choices.size(); ++i) {
    if (choices[i].family->name == entry->second.kernel &&
        choices[i].parameters == entry->second.parameters)
      return i;
  }
  return {};
}

// With the strides, unless the elements lie side by side with the channels last.
std::string view_key(const Step& step, const TensorView& view) {
  const std::string key = fmt::format("{} {}", name_of(view.type), to_string(view.shape));
  if (view.shape.size() < 2) return key;
  const TensorView plain = dense_view(view.shape, view.type,
                                      channel_axis(step.op, view.shape.size()), kChannelAlignment);
  const auto steps = [](const TensorView& each) {
    return broadcast_strides(each.shape, each.strides, each.shape);
  };
  return steps(view) == steps(plain) ? key : key + " by " + to_string(steps(view));
}

// What describe() leaves out, unless the windows are alike, undilated and centred.
std::string windows_key(const Step& step) {
  if (!is<op::Conv, op::SeparableConv, op::Pool>(step.op)) return {};
  const Geometry geometry = geometry_of(step);
  const int64_t size = geometry.y.size;
  if (geometry.y == geometry.x &&
      geometry.y == op::Window{size, geometry.y.stride, 1, size / 2, size / 2})
    return {};
  return fmt::format(" stride {}x{} dilation {}x{} pad {}x{}", geometry.y.stride, geometry.x.stride,
                     geometry.y.dilation, geometry.x.dilation, geometry.y.pad_before,
                     geometry.x.pad_before);
}

}  // namespace

std::string problem_key(const Problem& problem) {
  const Step& step = problem.step;
  // Attention's queries do not tell how many keys there are.
  const TensorView& input = step.inputs[is<op::Attention>(step.op) ? 1 : 0];
  return fmt::format("{}{}: {} to {}, batch {}", describe(step), windows_key(step),
                     view_key(step, input), view_key(step, step.output), problem.batch);
}

std::optional<size_t> find_shipped(const Problem& problem, const std::vector<Choice>& choices) {
  const std::string& file = problem.target.shipped_tuning;
  if (file.empty() || choices.size() == 1) return {};
  static std::mutex mutex;
  static std::map<std::string, DeviceEntries> by_file;
  const std::lock_guard lock(mutex);
  if (!by_file.contains(file)) by_file[file] = nlohmann::json::parse(kernel_file(file));
  return find_in(by_file[file], problem, choices);
}

TuningCache::TuningCache(fs::path file)
    : file_(file.empty() ? cache_directory() / "tuning.json" : std::move(file)),
      entries_(read_entries(file_).value_or(Entries{})) {}

std::optional<size_t> TuningCache::find(const Problem& problem,
                                        const std::vector<Choice>& choices) const {
  const auto device = entries_.find(problem.target.name);
  return device != entries_.end() ? find_in(device->second, problem, choices) : std::nullopt;
}

void TuningCache::insert(const Problem& problem, const Choice& choice, double microseconds) {
  for (Entries* entries : {&entries_, &added_}) {
    (*entries)[problem.target.name][problem_key(problem)] = {
        std::string(choice.family->name), choice.parameters, std::round(microseconds * 10) / 10};
  }
}

bool TuningCache::prepare() const {
  std::error_code error;
  return DiskCache(fs::absolute(file_, error).parent_path()).prepare();
}

void TuningCache::save() const {
  if (added_.empty()) return;
  const std::optional<Entries> stored = read_entries(file_);
  Entries all = stored.value_or(Entries{});
  for (const auto& [device, entries] : added_) {
    for (const auto& [key, entry] : entries) all[device][key] = entry;
  }
  with_context(fmt::format("cannot write the tuning cache {}", file_.string()), [&] {
    const std::string temporary = fmt::format("{}.{:x}", file_.string(), std::random_device()());
    std::error_code error;
    fs::create_directories(file_.parent_path(), error);
    require(fs::is_regular_file(file_, error) || !fs::exists(file_, error), "it is not a file");
    try {
      write_file(temporary, nlohmann::json{{"format", kFormat}, {"devices", all}}.dump(1) + "\n");
    } catch (const Error&) {
      fs::remove(temporary, error);
      throw;
    }
    if (!stored) fs::rename(file_, file_.string() + ".unreadable", error);
    fs::rename(temporary, file_, error);
    if (error) throw Error(error.message());
  });
}

}  // namespace clnn
