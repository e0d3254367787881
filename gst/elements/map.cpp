#include "gst/elements/elements.h"
#include "gst/infer/inference_element.h"

namespace clnn::gst {
namespace {

class Map : public InferenceElement {
 public:
  explicit Map(GstElement* element) : InferenceElement(element, Task::map) {}

  static ElementClass describe() {
    return describe_as(
        Task::map, "GstClMap", "Depth and matte estimator",
        "Gives each pixel a depth or an alpha, with an ONNX model on an OpenCL device", {});
  }

 private:
  Attach plan(Pass& pass) override { return pass.skipped ? Attach() : attach; }

  static void attach(GstBuffer* buffer, Pass& pass) {
    const MapKind kind = pass.model->description().map_kind.value();
    add_findings(buffer, pass.picture, pass.regions, [&](Region& region, Findings& findings) {
      if (const auto& values = region.crops[0].results.map)
        findings.maps.push_back({pass.model->name(), kind, *values});
    });
  }
};

}  // namespace

bool register_map(GstPlugin* plugin) { return register_element<Map>(plugin); }

}  // namespace clnn::gst
