#include "gst/elements/elements.h"
#include "gst/infer/inference_element.h"

namespace clnn::gst {
namespace {

class Segment : public InferenceElement {
 public:
  explicit Segment(GstElement* element) : InferenceElement(element, Task::segment) {}

  static ElementClass describe() {
    return describe_as(Task::segment, "GstClSegment", "Semantic segmenter",
                       "Gives each pixel a class, with an ONNX model on an OpenCL device", {});
  }

 private:
  Attach plan(Pass& pass) override { return pass.skipped ? Attach() : attach; }

  static void attach(GstBuffer* buffer, Pass& pass) {
    add_findings(buffer, pass.picture, pass.regions, [&](Region& region, Findings& findings) {
      if (const auto& classes = region.crops[0].results.classes)
        findings.segmentations.push_back({pass.model->name(), *classes, pass.model->labels()});
    });
  }
};

}  // namespace

bool register_segment(GstPlugin* plugin) { return register_element<Segment>(plugin); }

}  // namespace clnn::gst
