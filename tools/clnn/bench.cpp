#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/runtime/stopwatch.h"
#include "tools/clnn/ceilings.h"
#include "tools/clnn/commands.h"
#include "tools/clnn/model_inputs.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

Json time_layers(const Program& program, Stopwatch& stopwatch, const Ceilings& ceilings) {
  const std::vector<Stopwatch::Milliseconds> times = stopwatch.time_launches(9);
  Json layers = Json::array();
  for (const Launch& launch : program.parts().launches) {
    const double ms = times[layers.size()].count();
    const auto bytes = static_cast<double>(launch.moved_bytes) * program.batch();
    const double multiply_adds = launch.multiply_adds * program.batch();
    layers.push_back({{"node", launch.name},
                      {"operation", launch.operation},
                      {"shape", launch.shape},
                      {"kernel", to_string(launch.choice)},
                      {"ms", ms},
                      {"floor_ms", 1e3 * ceilings.roofline_bound(bytes, multiply_adds)},
                      {"gflops", 2e-6 * multiply_adds / ms},
                      {"gbytes_per_s", 1e-6 * bytes / ms}});
  }
  return layers;
}

void print_layers(const Json& report) {
  fmt::print("{:>8} {:>8} {:>8} {:>6}  {:<44} {:<16} kernel\n", "us", "roofline", "GFLOP/s", "GB/s",
             "operation", "output");
  double total = 0;
  double total_bound = 0;
  for (const Json& layer : report["layers"]) {
    const double time = 1e3 * layer["ms"].get<double>();
    const double bound = 1e3 * layer["floor_ms"].get<double>();
    fmt::print("{:8.1f} {:8.1f} {:8.0f} {:6.0f}  {:<44} {:<16} {}\n", time, bound,
               layer["gflops"].get<double>(), layer["gbytes_per_s"].get<double>(),
               layer["operation"].get<std::string>(), to_string(layer["shape"].get<Shape>()),
               layer["kernel"].get<std::string>());
    total += time;
    total_bound += bound;
  }
  fmt::print("{:8.1f} {:8.1f} {:8.0f} {:6.0f}  the totals, and the rates of the roofline\n", total,
             total_bound, report["ceiling_gflops"].get<double>(),
             report["ceiling_gbytes_per_s"].get<double>());
}

// In the Trace Event Format, whose times are microseconds.
void write_trace(const std::filesystem::path& file, const Program& program, Stopwatch& stopwatch) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  Json events = Json::array();
  for (const ProfilingInterval& interval : stopwatch.profile()) {
    const Launch& launch = program.parts().launches.at(events.size());
    events.push_back({{"name", launch.operation},
                      {"cat", launch.choice.family->name},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", Microseconds(interval.start).count()},
                      {"dur", Microseconds(interval.duration).count()},
                      {"args",
                       {{"node", launch.name},
                        {"output", to_string(launch.shape)},
                        {"kernel", to_string(launch.choice)}}}});
  }
  with_context("cannot write the trace " + file.string(),
               [&] { write_file(file, to_text({{"traceEvents", events}})); });
}

}  // namespace

void bench(const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  const OnnxModel model = read_onnx_model(options.model);
  const auto engine = Engine::open(options.device);
  const auto program = Program::build(engine, network_of(model, options.model, options.shapes),
                                      build_options(options));
  Stopwatch stopwatch(program);
  const std::chrono::duration<double> start_up = std::chrono::steady_clock::now() - start;
  engine->compile_context().save();

  const auto times = stopwatch.time_runs(std::chrono::duration<double>(options.seconds));
  const double median = times[times.size() / 2].count();
  Json report{{"device", engine->info().name},
              {"precision", precision_name(program->precision())},
              {"batch", program->batch()},
              {"launches", program->parts().launches.size()},
              {"start_up_s", start_up.count()},
              {"runs", times.size()},
              {"median_ms", median},
              {"min_ms", times[0].count()},
              {"frames_per_s", 1e3 * program->batch() / median}};
  if (!options.trace.empty()) write_trace(options.trace, *program, stopwatch);
  if (options.layers) {
    const Ceilings ceilings = measure_ceilings(engine, program->precision());
    report["ceiling_gflops"] = 2e-9 * ceilings.multiply_adds_per_s;
    report["ceiling_gbytes_per_s"] = 1e-9 * ceilings.bytes_per_s;
    report["layers"] = time_layers(*program, stopwatch, ceilings);
  }
  if (options.json) return print_json(report);
  if (options.layers) print_layers(report);
  fmt::print("{}, {}, batch {}, {} launches, ready in {:.2f} s\n", engine->info().name,
             precision_name(program->precision()), program->batch(),
             program->parts().launches.size(), start_up.count());
  fmt::print("median {:.3f} ms, least {:.3f} ms in {} runs: {:.1f} frames a second\n", median,
             times[0].count(), times.size(), 1e3 * program->batch() / median);
}

}  // namespace clnn::tool
