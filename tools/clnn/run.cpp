#include <algorithm>
#include <map>

#include "clnn/program.hpp"
#include "engine/base/error.h"
#include "engine/onnx/import_for_values.h"
#include "tools/clnn/commands.h"
#include "tools/clnn/model_inputs.h"
#include "tools/clnn/npy.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

// How many of the model's samples the tensor holds.
int64_t samples_in(const HostTensor& tensor, const OnnxPort& port) {
  const Shape& shape = tensor.shape();
  bool fits = shape.size() == port.shape.size();
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    const int64_t wanted = port.shape[axis];
    fits = wanted == kDynamicExtent || shape[axis] == wanted ||
           (axis == 0 && wanted == 1 && shape[0] > 1);
  }
  require(fits, "input \"{}\" has shape {}, but the model takes {}", port.name, to_string(shape),
          to_string(port.shape));
  return !shape.empty() && port.shape[0] == 1 ? shape[0] : 1;
}

std::filesystem::path output_file(const std::filesystem::path& folder, size_t number) {
  return folder / fmt::format("{}.npy", number);
}

// An earlier run's output may be this one's input.
void refuse_to_overwrite(const std::string& input, const std::filesystem::path& folder,
                         size_t outputs) {
  for (size_t number = 0; number < outputs; ++number) {
    std::error_code absent;
    require(!std::filesystem::equivalent(input, output_file(folder, number), absent),
            "the input {} would be overwritten. Name another --output-dir", input);
  }
}

}  // namespace

void run(const Options& options) {
  const OnnxModel model = read_onnx_model(options.model);
  refuse_unsupported_operators(model);
  std::map<std::string, HostTensor> inputs;
  for (const std::string& assignment : options.inputs) {
    const auto [port, file] = split_assignment(model, assignment);
    inputs.insert_or_assign(port.name, read_npy(file));
    refuse_to_overwrite(file, options.output_dir, model.outputs.size());
  }
  InputBindings shapes;
  int64_t batch = 1;
  for (const OnnxPort& port : model.inputs) {
    require(inputs.contains(port.name), "input \"{0}\" is missing; add --input {0}=FILE.npy",
            port.name);
    const HostTensor& tensor = inputs.at(port.name);
    const int64_t samples = samples_in(tensor, port);
    shapes.emplace(port.name, samples > 1 ? with_extent(tensor.shape(), 0, 1) : tensor.shape());
    batch = std::max(batch, samples);
  }

  const auto engine = Engine::open(options.device);
  Network network(Program::build(engine, import_for_values(model, inputs, shapes),
                                 {.batch = static_cast<int>(batch),
                                  .precision = options.precision,
                                  .tuning = {options.tuning, options.tuning_cache}}));
  for (const ProgramPort& port : network.program().inputs()) {
    network.set_input(port.name, inputs.at(port.name));
  }
  network.execute().wait();
  engine->compile_context().save();

  std::filesystem::create_directories(options.output_dir);
  Json outputs = Json::array();
  for (const ProgramPort& port : network.program().outputs()) {
    // The model's own outputs come first. Several samples need the shapes that follow them.
    if (batch == 1 && outputs.size() == model.outputs.size()) break;
    const HostTensor tensor = network.read_output(port.name);
    const std::filesystem::path file = output_file(options.output_dir, outputs.size());
    write_npy(file, tensor, port.type);
    outputs.push_back({{"name", port.name},
                       {"type", name_of(port.type)},
                       {"shape", tensor.shape()},
                       {"file", file.string()}});
    if (!options.json)
      fmt::print("{}: {} {} {}\n", file.string(), port.name, name_of(port.type),
                 to_string(tensor.shape()));
    if (!std::all_of(tensor.reals().begin(), tensor.reals().end(),
                     [](float x) { return std::isfinite(x); })) {
      fmt::print(stderr, "clnn: warning: output \"{}\" has values that are not finite\n",
                 port.name);
    }
  }
  if (options.json) {
    print_json({{"device", engine->info().name},
                {"precision", precision_name(network.program().precision())},
                {"outputs", outputs}});
  }
}

}  // namespace clnn::tool
