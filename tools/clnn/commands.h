#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/onnx/model.h"
#include "engine/runtime/loaded_program.h"
#include "tools/clnn/media/covers.h"

// Each command prints its result, and throws Error on failure.

namespace clnn::tool {

struct Options {
  std::string device = "auto";
  Precision precision = Precision::automatic;
  bool json = false;

  std::filesystem::path model;
  std::vector<std::string> shapes;  // NAME=1x3x640x640
  std::string preset;
  std::vector<std::string> inputs;  // NAME=FILE.npy
  std::filesystem::path output_dir;
  int batch = 0;  // 0 if not given.
  Tuning tuning = Tuning::cache;
  std::filesystem::path tuning_cache;
  size_t max_trials = TuningOptions().max_trials;
  double seconds = 2;
  bool layers = false;
  std::filesystem::path trace;
  std::string render_node;  // Empty for all of them.
  std::string dma_heap = "/dev/dma_heap/system";
  std::vector<std::filesystem::path> videos;
  std::filesystem::path labels_file;
  std::optional<double> threshold;
  std::string classes;
  unsigned min_size = 0;
  unsigned frames = 0;  // 0 for all.
  bool no_video = false;
  std::filesystem::path zones;
  std::filesystem::path input;
  std::filesystem::path output;
  CoverSettings covers;
  std::filesystem::path truth;
  std::filesystem::path images;
  size_t choice = 0;  // 0 for the best.
  bool dry_run = false;
  std::string prompts;
  std::filesystem::path text_model;
  std::filesystem::path data;  // Empty if not given.
  std::string listen;
  bool loops = false;
  bool prints_pipeline = false;
  std::filesystem::path detector;
  double interval_seconds = 2;
  std::string source;
  size_t count = 10;
};

void detect(const Options& options);
void redact(const Options& options);
void eval(const Options& options);
void fit(const Options& options);
void serve(const Options& options);
void index(const Options& options);
void search(const Options& options);
void devices(const Options& options);
void inspect(const Options& options);
void run(const Options& options);
void bench(const Options& options);
void check(const Options& options);
void tune(const Options& options);

inline std::filesystem::path data_folder(const Options& options) {
  return options.data.empty() ? "clnn-data" : options.data;
}

// With the inputs as cldetect's pre-processing writes them.
inline BuildOptions build_options(const Options& options) {
  return {.batch = std::max(options.batch, 1),
          .precision = options.precision,
          .reorder_inputs = true,
          .tuning = {options.tuning, options.tuning_cache}};
}

}  // namespace clnn::tool
