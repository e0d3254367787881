#include <CLI/CLI.hpp>
#include <climits>
#include <cstdio>
#include <map>
#include <span>

#include "engine/base/error.h"
#include "gst/support/secret_property.h"
#include "tools/clnn/commands.h"

namespace {

using clnn::Precision;
using clnn::Tuning;
using clnn::tool::Options;

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

template <typename Enum>
void add_choice(CLI::App& app, const char* name, Enum& target,
                const std::map<std::string, Enum>& values, const char* description) {
  const auto set = [&target, values](const std::string& value) { target = values.at(value); };
  app.add_option_function<std::string>(name, set, description)->check(CLI::IsMember(values));
}

CLI::App* add_command(CLI::App& app, Options& options, const char* name, const char* description,
                      void (*action)(const Options&)) {
  return app.add_subcommand(name, description)->callback([&options, action] { action(options); });
}

void add_detector_options(CLI::App& command, Options& options) {
  command.add_option("-m,--model", options.model, "An ONNX detector")
      ->envname("CLNN_MODEL")
      ->required(command.get_name() != "serve");
  command.add_option("--prompts", options.prompts,
                     "For OWL-ViT and YOLO-World, what to find: red backpack,dog");
  command.add_option("--text-model", options.text_model,
                     "Their text tower, if it is a file of its own");
  command.add_option("--labels-file", options.labels_file, "One class name a line");
  command.add_option("--classes", options.classes,
                     "Only these labels, each perhaps with a threshold: person,car:0.6");
  command.add_option("--min-size", options.min_size, "Drop boxes with a side of fewer pixels")
      ->check(CLI::Range(0, INT_MAX));
  command.add_option("--threshold", options.threshold, "The lowest score that is kept")
      ->check(CLI::Range(0.0, 1.0));
}

void add_detect_options(CLI::App& detect, Options& options) {
  detect.add_option("input", options.videos, "Videos, photos, and folders of them")->required();
  add_detector_options(detect, options);
  detect.add_option(
      "-o,--output-dir", options.output_dir,
      "Gets NAME.jsonl and NAME.annotated.mp4, .jpg or .png; by default, clnn-output");
  detect.add_option("--frames", options.frames, "Stop each video after so many; 0 takes all");
  detect.add_option("--zones", options.zones, "A zone file, whose counts are printed")
      ->check(CLI::ExistingFile);
  detect.add_flag("--no-video", options.no_video, "Write only the JSON Lines");
}

void add_redact_options(CLI::App& redact, Options& options) {
  redact.add_option("input", options.input, "A video or a photo")->required();
  redact
      .add_option("output", options.output, "Its copy: .mp4, .mov or .mkv; .jpg, .png and others")
      ->required();
  add_detector_options(redact, options);
  redact
      .add_option("--hold", options.covers.hold_seconds,
                  "Seconds of cover before an object is first seen, and after it is last seen")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  redact
      .add_option("--margin", options.covers.margin, "Cover on each side, as a fraction of a box")
      ->check(CLI::Range(0.0, 10.0))
      ->capture_default_str();
}

void add_accuracy_options(CLI::App& eval, CLI::App& fit, Options& options) {
  for (CLI::App* each : {&eval, &fit}) {
    each->add_option("model", options.model, "An ONNX file")->required();
    CLI::Option* images =
        each->add_option(
                "--images", options.images,
                "The folder of the pictures in --truth, or else with a folder for each class")
            ->required(each == &eval);
    each->add_option("--truth", options.truth, "The true boxes, in COCO's JSON")->needs(images);
    each->add_option("--labels-file", options.labels_file, "The names of the model's classes");
    each->add_option("--threshold", options.threshold, "The lowest score that is kept")
        ->check(CLI::Range(0.0, 1.0));
  }
  eval.add_option("--results", options.output, "Gets the detections, in COCO's JSON");
  fit.add_option("photos", options.videos, "Photos with no labels, and folders of them");
  fit.add_option("--sheet", options.output,
                 "Gets the results side by side; by default, MODEL.fit.png");
  fit.add_option("--choose", options.choice, "Save the recipe of this rank, not the best")
      ->check(CLI::PositiveNumber);
  fit.add_flag("--dry-run", options.dry_run, "Save no recipe");
}

void add_site_commands(CLI::App& app, Options& options) {
  CLI::App* serve =
      add_command(app, options, "serve", "Run a site's cameras, with a page to watch them on",
                  clnn::tool::serve);
  serve->add_option("site", options.inputs, "A site file; or with --model, cameras and files")
      ->required();
  add_detector_options(*serve, options);
  serve->add_option("--preset", options.preset, "The model's family, if it is not recognised");
  serve->add_option("--listen", options.listen, "HOST:PORT; by default, 127.0.0.1:8080");
  serve->add_flag("--loop", options.loops, "Play the files again and again");
  serve->add_flag("--print-pipeline", options.prints_pipeline,
                  "Check the site, print it as a gst-launch-1.0 line, and exit");

  CLI::App* index =
      add_command(app, options, "index", "Add videos and photos to the index that search reads",
                  clnn::tool::index);
  index->add_option("input", options.videos, "Videos, photos, and folders of them")->required();
  index
      ->add_option("--detector", options.detector,
                   "Also add the best crop of each track that this model finds")
      ->check(CLI::ExistingPath);
  index
      ->add_option("--interval", options.interval_seconds,
                   "Seconds between the frames that are added")
      ->capture_default_str();

  CLI::App* search = add_command(
      app, options, "search", "Find moments in the index by their description", clnn::tool::search);
  search->add_option("words", options.inputs, "Such as: a person in a red jacket");
  search->add_option("--like", options.input, "A photo, in place of words");
  search->add_option("-n,--count", options.count, "How many moments to give")
      ->capture_default_str();
  search->add_option("--source", options.source, "Only this camera or file");
  search->add_option("--sheet", options.output, "Gets their pictures, as a PNG");
  for (CLI::App* each : {index, search}) {
    each->add_option("-m,--model", options.model,
                     "SigLIP or CLIP; by default, the one that the index was made with");
    each->add_option("--text-model", options.text_model,
                     "Its text tower, if that is a file of its own");
  }
  for (CLI::App* each : {serve, index, search})
    each->add_option("--data", options.data, "The folder of the database; by default, clnn-data");
}

// Before any message can quote one, with its password.
void refuse_addresses(std::span<char*> arguments) {
  for (std::string_view argument : arguments) {
    std::error_code absent;
    if (argument.find("://") == std::string::npos || std::filesystem::exists(argument, absent))
      continue;
    if (argument.starts_with("--")) argument.remove_prefix(argument.find('=') + 1);
    clnn::fail(
        "{} is an address, and clnn reads only files. For a camera, use clnn serve or the element "
        "clsource",
        clnn::gst::without_credentials(std::string(argument)));
  }
}

void add_commands(CLI::App& app, Options& options) {
  const auto command = [&](const char* name, const char* description,
                           void (*action)(const Options&)) {
    return add_command(app, options, name, description, action);
  };
  CLI::App* detect =
      command("detect", "Find objects in videos and photos, and draw them", clnn::tool::detect);
  CLI::App* redact = command("redact", "Make a copy in which all that a model finds is blurred",
                             clnn::tool::redact);
  add_site_commands(app, options);
  CLI::App* eval =
      command("eval", "Measure a model's accuracy on labelled pictures", clnn::tool::eval);
  CLI::App* fit =
      command("fit", "Try the usual pre-processing on photos, and save the best beside the model",
              clnn::tool::fit);
  command("devices", "List the devices, their capabilities and zero-copy routes",
          clnn::tool::devices);
  CLI::App* inspect = command(
      "inspect", "Show a model's inputs, outputs, family, recipe and kernels", clnn::tool::inspect);
  CLI::App* run = command("run", "Run a model once on .npy files", clnn::tool::run);
  CLI::App* bench = command("bench", "Time a model's network on random inputs", clnn::tool::bench);
  CLI::App* check =
      command("check", "Try this machine's zero-copy routes and kernels", clnn::tool::check);
  CLI::App* tune =
      command("tune", "Measure each layer's kernels, and fill the tuning cache", clnn::tool::tune);

  for (CLI::App* each : {inspect, run, bench, tune}) {
    each->add_option("model", options.model, "An ONNX file")->required();
    each->add_option("--tuning-cache", options.tuning_cache, "The tuning cache's file");
  }
  for (CLI::App* each : {inspect, run, bench}) {
    add_choice(*each, "--tuning", options.tuning,
               {{"off", Tuning::off}, {"cache", Tuning::cache}, {"tune", Tuning::tune}},
               "Where the choice of kernels comes from");
  }
  for (CLI::App* each : {inspect, bench, tune}) {
    each->add_option("--batch", options.batch, "Samples in one run")->check(CLI::Range(1, 1024));
    each->add_option("--shape", options.shapes, "For a dynamic input: NAME=1x3x640x640")
        ->allow_extra_args(false);
  }
  for (CLI::App* each : {detect, redact, eval, fit, inspect, tune}) {
    each->add_option("--preset", options.preset, "The family, if it is not recognised");
  }
  add_detect_options(*detect, options);
  add_redact_options(*redact, options);
  add_accuracy_options(*eval, *fit, options);
  tune->add_option("--max-trials", options.max_trials, "Kernels to try for each layer")
      ->check(CLI::PositiveNumber);
  run->add_option("--input", options.inputs, "NAME=FILE.npy, for each input");
  run->add_option("--output-dir", options.output_dir, "Gets 0.npy, 1.npy, ...")->required();
  bench->add_option("--seconds", options.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 3600.0));
  bench->add_flag("--layers", options.layers, "Time each launch too, beside its roofline bound");
  bench->add_option("--trace", options.trace, "Write one run's launches as a Chrome trace");
  check->add_option("--render-node", options.render_node,
                    "For VA surfaces; by default, all in /dev/dri");
  check->add_option("--report", options.output,
                    "Gets the verdicts and speeds, and nothing personal");
  check->add_option("--dma-heap", options.dma_heap, "For dma-bufs")->capture_default_str();
}

int run_tool(int argc, char** argv) {
  // Of all arguments, only those of serve that follow no option may be cameras.
  bool serves = false;
  for (int i = 1; i < argc; ++i) {
    const std::string_view before = argv[i - 1];
    const bool is_value =
        argv[i][0] == '-' || (before.starts_with('-') && before.find('=') == before.npos &&
                              before != "--loop" && before != "--print-pipeline");
    if (!serves || is_value) refuse_addresses({&argv[i], 1});
    serves |= argv[i] == std::string_view("serve");
  }
  if (char* model = std::getenv("CLNN_MODEL")) refuse_addresses({&model, 1});
  CLI::App app("Runs ONNX models on OpenCL devices.", "clnn");
  app.require_subcommand(1)->fallthrough()->set_version_flag("--version", CLNN_VERSION);
  Options options;
  app.add_option("--device", options.device,
                 "auto, gpu, cpu, opencl, gles, or an index or part of a name from `clnn devices`");
  add_choice(app, "--precision", options.precision,
             {{"auto", Precision::automatic}, {"fp32", Precision::fp32}, {"fp16", Precision::fp16}},
             "auto takes FP16 where it is faster, and INT8 for a quantised file");
  app.add_flag("--json", options.json, "Print machine-readable output");
  add_commands(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  clnn::require(std::fflush(stdout) == 0, "cannot write to standard output");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run_tool(argc, argv);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "clnn: %s\n", error.what());
    return kFailure;
  }
}
