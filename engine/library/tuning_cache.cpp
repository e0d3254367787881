#include "engine/library/tuning_cache.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/device/disk_cache.h"
#include "engine/library/describe.h"

namespace clnn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuningCache::Entry, kernel, parameters, microseconds)

namespace {

namespace fs = std::filesystem;

constexpr int kFormat = 1;

std::optional<TuningCache::Entries> read_entries(const fs::path& file) {
  try {
    const auto json = nlohmann::json::parse(read_file(file));
    if (json.at("format") == kFormat) return json.at("devices").get<TuningCache::Entries>();
  } catch (const Error&) {
  } catch (const nlohmann::json::exception&) {
  }
  return {};
}

}  // namespace

std::string problem_key(const Problem& problem) {
  const TensorView& input = problem.step.inputs[0];
  const TensorView& output = problem.step.output;
  return fmt::format("{}: {} {} to {} {}, batch {}", describe(problem.step), name_of(input.type),
                     to_string(input.shape), name_of(output.type), to_string(output.shape),
                     problem.batch);
}

TuningCache::TuningCache(fs::path file)
    : file_(file.empty() ? cache_directory() / "tuning.json" : std::move(file)),
      entries_(read_entries(file_).value_or(Entries{})) {}

std::optional<size_t> TuningCache::find(const Problem& problem,
                                        const std::vector<Choice>& choices) const {
  const auto device = entries_.find(problem.device.name);
  if (device == entries_.end()) return {};
  const auto entry = device->second.find(problem_key(problem));
  for (size_t i = 0; entry != device->second.end() && i < choices.size(); ++i) {
    if (choices[i].family->name == entry->second.kernel &&
        choices[i].parameters == entry->second.parameters)
      return i;
  }
  return {};
}

void TuningCache::insert(const Problem& problem, const Choice& choice, double microseconds) {
  for (Entries* entries : {&entries_, &added_}) {
    (*entries)[problem.device.name][problem_key(problem)] = {
        std::string(choice.family->name), choice.parameters, std::round(microseconds * 10) / 10};
  }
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
    write_file(temporary, nlohmann::json{{"format", kFormat}, {"devices", all}}.dump(1) + "\n");
    if (!stored) fs::rename(file_, file_.string() + ".unreadable", error);
    fs::rename(temporary, file_, error);
    if (error) throw Error(error.message());
  });
}

}  // namespace clnn
