#include "engine/onnx/import_for_values.h"

#include "engine/base/error.h"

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
    } catch (const Error& error) {
      const bool lacks_constant =
          std::string_view(error.what()).find("must be a constant") != std::string_view::npos;
      if (!lacks_constant || last == model.inputs.rend()) throw;
    }
    shapes.insert_or_assign(last->name, values.at(last->name));
  }
}

}  // namespace clnn
