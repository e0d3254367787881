#include <fmt/ranges.h>

#include "engine/base/error.h"
#include "engine/dispatch/describe.h"
#include "engine/models/model_info.h"
#include "engine/models/prepared_model.h"
#include "engine/runtime/loaded_program.h"
#include "tools/clnn/commands.h"
#include "tools/clnn/model_inputs.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

Json ports(const std::vector<OnnxPort>& all) {
  Json list = Json::array();
  for (const OnnxPort& port : all)
    list.push_back({{"name", port.name}, {"type", name_of(port.type)}, {"shape", port.shape}});
  return list;
}

Json family(const ModelDescription& description) {
  const Recipe& recipe = description.recipe;
  // Through text, so that 0.3F does not show as 0.30000001192092896.
  const auto plain = [](const auto& numbers) { return Json::parse(fmt::format("{}", numbers)); };
  const auto grounds = [](const Grounds& of) {
    return fmt::format("{}: {}", name_of(of.basis), of.reason);
  };
  return {{"element", element_for(description.task)},
          {"preset", description.preset},
          {"reason", reason_for(description)},
          {"family-is", grounds(description.family_grounds)},
          {"recipe-is", grounds(description.recipe_grounds)},
          {"fingerprint", fmt::format("{:016x}", description.fingerprint)},
          {"input-width", recipe.input.width},
          {"input-height", recipe.input.height},
          {"resize", name_of(recipe.resize)},
          {"pad-value", plain(recipe.pad_value)},
          {"color-order", name_of(recipe.color_order)},
          {"mean", plain(recipe.mean)},
          {"std", plain(recipe.std)},
          {"threshold", plain(description.threshold)},
          {"iou-threshold", plain(description.iou_threshold)},
          {"classes", description.class_count},
          {"labels", description.labels}};
}

// The kernels of a recognised model are those that its element runs, with the decoding.
void add_plan(Json& report, const OnnxModel& model, const Options& options) {
  const ModelInfo info = read_model_info(options.model);
  if (!info.file.empty()) report["side_file"] = info.file.string();
  Topology topology;
  try {
    PreparedModel prepared =
        prepare_model(model, {.preset = options.preset, .side_file = info.side_file});
    report["family"] = family(prepared.description);
    topology = std::move(prepared.topology);
  } catch (const Error& error) {
    if (!options.preset.empty()) throw;
    report["no_family"] = error.what();
    topology = import_onnx(model, input_shapes(model, options.shapes));
  }
  const Target target = target_of(select_device(options.device));
  report["device"] = target.name;
  const BuildOptions build = build_options(options);
  KernelChooser chooser(build);
  for (const Step& step : plan_steps(std::move(topology), target, build).steps) {
    report["kernels"].push_back(
        {{"node", step.name},
         {"operation", describe(step)},
         {"shape", step.output.shape},
         {"kernel", chooser.choose({step, target, build.batch}).kernel_name()}});
  }
}

void print_text(const Json& report, const OnnxModel& model) {
  const auto text = [](const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  fmt::print("opset {}, {} nodes, exported by {}\n", model.opset, model.nodes.size(),
             model.producer.empty() ? "an unnamed tool" : model.producer);
  for (const auto& [kind, list] :
       {std::pair("input", &model.inputs), std::pair("output", &model.outputs)}) {
    for (const OnnxPort& port : *list) {
      fmt::print("{:<7}{} {} {}\n", kind, port.name, name_of(port.type), to_string(port.shape));
    }
  }
  if (report.contains("side_file")) fmt::print("described by {}\n", text(report["side_file"]));
  if (report.contains("no_family")) fmt::print("\nno family: {}\n", text(report["no_family"]));
  if (report["family"].is_object()) fmt::print("\n");
  for (const auto& [name, value] : report["family"].items()) {
    if (name != "labels") {
      fmt::print("{:<15}{}\n", name, text(value));
    } else {
      fmt::print("{:<15}{}\n", name,
                 value.empty() ? "none in the file; labels-file names the classes"
                               : text(value[0]) + " ... " + text(value.back()));
    }
  }
  if (!report.contains("device")) return;
  fmt::print("\n{} launches on {}\n", report["kernels"].size(), text(report["device"]));
  for (const Json& launch : report["kernels"]) {
    fmt::print("  {:<40} {:<16} {}\n", text(launch["operation"]),
               to_string(launch["shape"].get<Shape>()), text(launch["kernel"]));
  }
}

}  // namespace

void inspect(const Options& options) {
  const OnnxModel model = read_onnx_model(options.model);
  const auto unsupported = unsupported_operators(model);
  Json report{{"model", options.model.string()},
              {"producer", model.producer},
              {"opset", model.opset},
              {"inputs", ports(model.inputs)},
              {"outputs", ports(model.outputs)},
              {"unsupported_operators", unsupported},
              {"family", nullptr},
              {"kernels", Json::array()}};
  // What is known is worth printing even if the model cannot run.
  std::string failure;
  try {
    add_plan(report, model, options);
  } catch (const Error& error) {
    failure = error.what();
  }
  options.json ? print_json(report) : print_text(report, model);
  require(failure.empty(), "cannot use the model {}: {}", options.model.string(), failure);
}

}  // namespace clnn::tool
