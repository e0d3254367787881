#include "engine/onnx/import_for_values.h"

#include "engine/graph/shape_rules.h"

namespace clnn {

Topology import_for_values(const OnnxModel& model, const std::map<std::string, HostTensor>& values,
                           InputBindings shapes) {
  for (const auto& [name, value] : values) {
    shapes.emplace(name, value.shape());
    if (value.size() == 0) shapes.insert_or_assign(name, value);
  }
  for (auto last = model.inputs.rbegin();; ++last) {
    try {
      return import_onnx(model, shapes);
    } catch (const NeedsConstant&) {
      if (last == model.inputs.rend()) throw;
    }
    shapes.insert_or_assign(last->name, values.at(last->name));
  }
}

}  // namespace clnn
