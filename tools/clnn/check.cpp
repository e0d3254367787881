#include <algorithm>
#include <filesystem>
#include <utility>

#include "engine/base/files.h"
#include "engine/stream/preprocessor.h"
#include "tools/clnn/commands.h"
#include "tools/clnn/report.h"
#include "tools/clnn/trials/kernel_trials.h"
#include "tools/clnn/trials/trial.h"

namespace clnn::tool {
namespace {

using trials::Delivery;
using trials::Picture;
using trials::Trial;

// A model's input, at the picture's own size so that every sample counts.
std::vector<float> preprocess(const Delivery& delivery) {
  const Recipe recipe{.input = Picture::kSize};
  const auto [width, height] = Picture::kSize;
  std::vector<float> values(size_t{3} * width * height);
  const std::span bytes = std::as_writable_bytes(std::span(values));
  Device& device = delivery.engine->device();
  const PictureTarget target{device.allocate(bytes.size()),
                             row_major_view({3, height, width}, DataType::f32)};
  Preprocessor preprocessor(*delivery.engine);
  const auto queue = device.make_queue(false);

  delivery.frame.ready.wait();
  preprocessor.enqueue(*queue, delivery.frame, place({0, 0, width, height}, {}, 1, recipe), recipe,
                       target);
  queue->read(*target.memory, {.bytes = bytes.size()}, bytes.data());
  queue->finish();
  delivery.engine->compile_context().save();
  return values;
}

struct Verdict {
  std::string_view word;
  std::string reason;
};

constexpr std::string_view kFailed = "FAILED";

Verdict judge(const Trial& trial, const DeviceInfo& device, const Picture& picture,
              const std::vector<float>& copied) try {
  if (!device.offers(trial.route)) throw trials::Unavailable("the OpenCL driver does not offer it");
  const std::vector<float> values = preprocess(trial.deliver(picture));
  // The image and buffer kernels may round differently. One wrong bit moves a value by about 1.
  size_t wrong = 0;
  for (size_t i = 0; i < values.size(); ++i) wrong += !(std::abs(values[i] - copied[i]) < 0.1F);
  require(wrong == 0, "{} of {} values differ from the copy's", wrong, values.size());
  return {"ok"};
} catch (const trials::Unavailable& error) {
  return {"unavailable", error.what()};
} catch (const Error& error) {
  return {kFailed, error.what()};
}

[[maybe_unused]] std::vector<std::string> render_nodes(const Options& options) {
  if (!options.render_node.empty()) return {options.render_node};
  std::vector<std::string> nodes;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/dri", no_folder)) {
    if (entry.path().filename().string().starts_with("renderD")) nodes.push_back(entry.path());
  }
  std::ranges::sort(nodes);
  if (nodes.empty()) nodes.emplace_back("/dev/dri/renderD128");  // So that its absence is told.
  return nodes;
}

std::vector<Trial> all_trials(const std::shared_ptr<Engine>& engine, const Options& options) {
  std::vector<Trial> all;
  const auto add = [&](const std::vector<Trial>& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
#if CLNN_HAS_VA
  for (const std::string& node : render_nodes(options)) add(trials::va_trials(engine, node));
#endif
  add(trials::dma_heap_trials(engine, options.dma_heap));
  if (CLNN_HAS_CUDA) all.push_back(trials::cuda_trial(engine));
  add(trials::opencl_trials(engine));
  return all;
}

Json check_kernels(const std::shared_ptr<Engine>& engine, const Options& options, int& failures) {
  Json results = Json::array();
  for (const trials::KernelResult& each : trials::try_kernels(engine, options.precision)) {
    const std::string_view word = each.failure.empty() ? "ok" : kFailed;
    failures += word == kFailed;
    results.push_back({{"name", each.name},
                       {"work", each.work},
                       {"verdict", word},
                       {"reason", each.failure},
                       {"microseconds", each.microseconds},
                       {"portable_microseconds", each.portable_microseconds}});
    if (options.json) continue;
    std::string outcome =
        each.failure.empty() ? fmt::format("{:.0f} us", each.microseconds) : each.failure;
    if (each.failure.empty() && each.portable_microseconds > 0)
      outcome += fmt::format(", portable {:.0f}", each.portable_microseconds);
    fmt::print("  {:<18} {:<38} {}: {}\n", each.name, each.work, word, outcome);
  }
  return results;
}

// Reasons may quote paths and a compiler's log, so only their start goes into a report.
Json report_of(const DeviceInfo& device, Json routes, Json kernels) {
  for (Json* list : {&routes, &kernels}) {
    for (Json& each : *list) {
      for (const char* field : {"source", "reason"}) {
        if (!each.contains(field)) continue;
        const auto text = each[field].get<std::string>();
        each[field] = text.substr(0, text.find_first_of("/\n"));
      }
    }
  }
  return {{"format", 1},
          {"version", CLNN_VERSION},
          {"device", device.name},
          {"platform", device.platform},
          {"driver", device.driver_version},
          {"api", device.api_version},
          {"compute_units", device.compute_units},
          {"routes", routes},
          {"kernels", kernels}};
}

}  // namespace

void check(const Options& options) {
  const std::shared_ptr<Engine> engine = Engine::open(options.device);
  const Picture picture;
  const std::vector<float> copied =
      preprocess({engine, Picture::in(engine->device().upload(picture.bytes()))});
  if (!options.json) fmt::print("{}\n", engine->info().name);

  Json results = Json::array();
  int failures = 0;
  for (const Trial& trial : all_trials(engine, options)) {
    const auto [word, reason] = judge(trial, engine->info(), picture, copied);
    failures += word == kFailed;
    results.push_back({{"source", trial.source},
                       {"route", route_name(trial.route)},
                       {"verdict", word},
                       {"reason", reason}});
    if (options.json) continue;
    fmt::print("  {:<34} {:<14} {}{}{}\n", trial.source, route_name(trial.route), word,
               reason.empty() ? "" : ": ", reason);
  }
  int wrong_kernels = 0;
  const Json kernels = check_kernels(engine, options, wrong_kernels);
  if (options.json)
    print_json({{"device", engine->info().name}, {"routes", results}, {"kernels", kernels}});
  if (!options.output.empty()) {
    with_context("cannot write the report " + options.output.string(), [&] {
      write_file(options.output, to_text(report_of(engine->info(), results, kernels)));
    });
  }
  require(failures == 0, "{} of the routes failed. zero-copy=off makes the elements copy instead",
          failures);
  require(wrong_kernels == 0, "{} of the kernels failed. Please send us what --report writes",
          wrong_kernels);
}

}  // namespace clnn::tool
