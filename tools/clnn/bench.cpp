#include "engine/runtime/stopwatch.h"
#include "tools/clnn/commands.h"
#include "tools/clnn/model_inputs.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

Json time_layers(const Program& program, Stopwatch& stopwatch) {
  const std::vector<Stopwatch::Milliseconds> times = stopwatch.time_launches(9);
  Json layers = Json::array();
  for (const Launch& launch : program.launches()) {
    const double ms = times[layers.size()].count();
    layers.push_back(
        {{"node", launch.name},
         {"operation", launch.operation},
         {"shape", launch.shape},
         {"kernel", to_string(launch.choice)},
         {"ms", ms},
         {"gflops", 2e-6 * launch.multiply_adds * program.batch() / ms},
         {"gbytes_per_s", 1e-6 * static_cast<double>(launch.moved_bytes) * program.batch() / ms}});
  }
  return layers;
}

void print_layers(const Json& layers) {
  fmt::print("{:>8} {:>8} {:>6}  {:<36} {:<16} kernel\n", "us", "GFLOP/s", "GB/s", "operation",
             "output");
  for (const Json& layer : layers) {
    fmt::print("{:8.1f} {:8.0f} {:6.0f}  {:<36} {:<16} {}\n", 1e3 * layer["ms"].get<double>(),
               layer["gflops"].get<double>(), layer["gbytes_per_s"].get<double>(),
               layer["operation"].get<std::string>(), to_string(layer["shape"].get<Shape>()),
               layer["kernel"].get<std::string>());
  }
}

}  // namespace

void bench(const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  const OnnxModel model = read_onnx_model(options.model);
  const auto engine = Engine::open(options.device);
  const auto program = Program::build(
      engine, import_onnx(model, input_shapes(model, options.shapes)), build_options(options));
  Stopwatch stopwatch(program);
  const std::chrono::duration<double> start_up = std::chrono::steady_clock::now() - start;
  engine->compile_context().save();

  const auto times = stopwatch.time_runs(std::chrono::duration<double>(options.seconds));
  const double median = times[times.size() / 2].count();
  Json report{{"device", engine->info().name},
              {"precision", precision_name(program->precision())},
              {"batch", program->batch()},
              {"launches", program->launches().size()},
              {"start_up_s", start_up.count()},
              {"runs", times.size()},
              {"median_ms", median},
              {"min_ms", times[0].count()},
              {"frames_per_s", 1e3 * program->batch() / median}};
  if (options.layers) report["layers"] = time_layers(*program, stopwatch);
  if (options.json) return print_json(report);
  if (options.layers) print_layers(report["layers"]);
  fmt::print("{}, {}, batch {}, {} launches, ready in {:.2f} s\n", engine->info().name,
             precision_name(program->precision()), program->batch(), program->launches().size(),
             start_up.count());
  fmt::print("median {:.3f} ms, least {:.3f} ms in {} runs: {:.1f} frames a second\n", median,
             times[0].count(), times.size(), 1e3 * program->batch() / median);
}

}  // namespace clnn::tool
