#include "gst/files/inputs.h"
#include "gst/index/file_indexer.h"
#include "tools/clnn/media/interrupts.h"
#include "tools/clnn/media/playback.h"
#include "tools/clnn/progress_bar.h"
#include "tools/clnn/report.h"

namespace clnn::tool {

void index(const Options& options) {
  start_gstreamer();
  const gst::Inputs inputs = gst::find_inputs(options.videos, data_folder(options));
  for (const auto& file : inputs.left_out)
    fmt::print(stderr, "clnn: left out: {}\n", file.string());
  gst::FileIndexer indexer(
      {data_folder(options), {options.model, options.text_model}, options.device}, options.detector,
      options.interval_seconds);
  catch_interrupts();
  Json report = Json::array();
  int failures = 0;
  for (const gst::Input& input : inputs.files) {
    if (is_interrupted()) break;
    Json& entry = report.emplace_back(Json{{"file", input.file.string()}});
    try {
      ProgressBar bar;
      entry["outcome"] = name_of(indexer.add(input.file, [&](std::optional<double> fraction) {
        bar.show(fraction, input.file.filename().string());
        note_progress();
        return !is_interrupted();
      }));
    } catch (const Error& error) {
      if (indexer.cannot_go_on()) throw;
      ++failures;
      entry["error"] = error.what();
      fmt::print(stderr, "clnn: {}: {}\n", input.file.string(), error.what());
      continue;
    }
    if (!options.json)
      fmt::print("{}: {}\n", input.file.string(), entry["outcome"].get<std::string>());
    std::fflush(stdout);
  }
  if (options.json) print_json({{"files", report}});
  require(!is_interrupted(), "interrupted. The same command goes on from here");
  require(failures == 0, "{} of {} files failed", failures, inputs.files.size());
}

}  // namespace clnn::tool
