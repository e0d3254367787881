#include "engine/models/single_picture.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/models/picture_input.h"

namespace clnn {
namespace {

constexpr int64_t kLargestBatch = 1024;
constexpr Size kTrialSize{256, 256};

Topology import_with_batch(const OnnxModel& model, int64_t batch) {
  const PictureInput port(model);
  InputBindings bindings = port.bind(port.size({}, kTrialSize));
  std::get<Shape>(bindings.at(port.name()))[0] = batch;
  return import_onnx(model, bindings);
}

std::optional<Shape> shape_of(const Topology& topology, const std::string& value) {
  const auto id = topology.find_value(value);
  return id && !topology.constant(*id) ? std::optional(topology[*id].shape) : std::nullopt;
}

// Exporters write the batch into the shapes that Reshape and Resize are given.
void divide_shapes(OnnxModel& model, const Topology& whole, int64_t batch) {
  for (OnnxNode& node : model.nodes) {
    const size_t number = node.type == "Reshape" ? 1 : node.type == "Resize" ? 3 : 0;
    if (number == 0 || number >= node.inputs.size() || !shape_of(whole, node.inputs[0])) continue;
    const auto id = whole.find_value(node.inputs[number]);
    const auto stated = id ? whole.constant(*id) : nullptr;
    if (!stated || stated->size() == 0) continue;
    Shape shape = stated->integers();
    if (shape[0] <= 0 || shape[0] % batch != 0) continue;
    shape[0] /= batch;
    node.inputs[number] = node.outputs.at(0) + ":one picture";
    model.initializers[node.inputs[number]] = {
        std::make_shared<const HostTensor>(HostTensor::of_integers({std::ssize(shape)}, shape)),
        DataType::i64};
  }
}

// Those shapes keep their meaning only where the batch is the outermost axis.
bool is_one_share(const OnnxModel& model, const Topology& whole, int64_t batch) try {
  const Topology single = import_with_batch(model, 1);
  const auto divides = [&](const std::string& value) {
    const std::optional<Shape> all = shape_of(whole, value);
    std::optional<Shape> one = shape_of(single, value);
    if (one && !one->empty()) one->front() *= batch;
    return all == one;
  };
  return std::ranges::all_of(model.outputs, divides, &OnnxPort::name) &&
         std::ranges::all_of(model.nodes, [&](const OnnxNode& node) {
           return node.type != "Reshape" || (divides(node.inputs[0]) && divides(node.outputs[0]));
         });
} catch (const Error&) {
  return false;
}

// Right for any graph, at the cost of the whole batch.
void repeat_picture(OnnxModel& model, OnnxPort& picture, const Topology& whole, int64_t batch) {
  const auto rename = [&](const std::string& name) {
    for (OnnxNode& node : model.nodes) {
      std::ranges::replace(node.inputs, name, name + ":batch");
      std::ranges::replace(node.outputs, name, name + ":batch");
    }
    return name + ":batch";
  };
  const OnnxNode repeat{"repeat the picture",
                        "Concat",
                        std::vector(batch, picture.name),
                        {rename(picture.name)},
                        {{"axis", int64_t{0}}}};
  model.nodes.insert(model.nodes.begin(), repeat);
  for (const OnnxPort& output : model.outputs) {
    const Shape shape = shape_of(whole, output.name).value_or(Shape{});
    require(!shape.empty() && shape[0] % batch == 0,
            "it was exported for batches of {}, and its output \"{}\" does not start with them; "
            "export it with a batch of 1, which runs in any batch",
            batch, output.name);
    const std::string all = rename(output.name);
    model.nodes.push_back({output.name,
                           "Slice",
                           {all},
                           {output.name},
                           {{"starts", Shape{0}}, {"ends", Shape{shape[0] / batch}}}});
  }
}

}  // namespace

OnnxModel for_single_picture(OnnxModel model) {
  const auto picture = [name = PictureInput(model).name()](OnnxModel& of) -> OnnxPort& {
    return *std::ranges::find(of.inputs, name, &OnnxPort::name);
  };
  const int64_t batch = picture(model).shape[0];
  if (batch <= 1) return model;
  require(batch <= kLargestBatch, "it was exported for batches of {}, and the limit is {}", batch,
          kLargestBatch);
  const Topology whole = import_with_batch(model, batch);
  picture(model).shape[0] = 1;
  OnnxModel divided = model;
  divide_shapes(divided, whole, batch);
  if (is_one_share(divided, whole, batch)) return divided;
  repeat_picture(model, picture(model), whole, batch);
  return model;
}

}  // namespace clnn
