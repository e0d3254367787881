#include "engine/vision/placement.h"
#include "gst/elements/elements.h"
#include "gst/infer/inference_element.h"
#include "gst/infer/tensor_description.h"
#include "gst/meta/objects.h"

namespace clnn::gst {
namespace {

// What add-object needs, while this thread is inside an element's decode signal.
struct Decoding {
  const GstElement* element = nullptr;
  Placement placement;
  std::optional<int> parent_id;
  std::vector<Object>& objects;
};
thread_local Decoding* current_decoding = nullptr;

gboolean add_object(GstElement* element, const char* label, double confidence, double left,
                    double top, double right, double bottom) {
  const Decoding* decoding = current_decoding;
  if (decoding == nullptr || decoding->element != element ||
      !std::isfinite(confidence + left + top + right + bottom))
    return FALSE;
  const Box box{static_cast<float>(left), static_cast<float>(top), static_cast<float>(right),
                static_cast<float>(bottom)};
  return Element::of(element).attempt([&] {
    decoding->objects.push_back({.box = to_frame(decoding->placement, box),
                                 .label = label != nullptr ? label : "",
                                 .confidence = static_cast<float>(confidence),
                                 .parent_id = decoding->parent_id});
  });
}

class Infer : public InferenceElement {
 public:
  explicit Infer(GstElement* element) : InferenceElement(element, Task::raw) {}

  static ElementClass describe() {
    return describe_as(Task::raw, "GstClInfer", "Raw inference",
                       "Attaches the output tensors of any ONNX model, run on an OpenCL device",
                       {});
  }

  static void install_methods(gpointer element_class) {
    InferenceElement::install_methods(element_class);
    const GType type = G_TYPE_FROM_CLASS(element_class);
    decode_signal = g_signal_new("decode", type, G_SIGNAL_RUN_LAST, 0, nullptr, nullptr, nullptr,
                                 G_TYPE_NONE, 2, GST_TYPE_BUFFER | G_SIGNAL_TYPE_STATIC_SCOPE,
                                 GST_TYPE_STRUCTURE | G_SIGNAL_TYPE_STATIC_SCOPE);
    g_signal_new_class_handler(
        "add-object", type, static_cast<GSignalFlags>(G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION),
        G_CALLBACK(add_object), nullptr, nullptr, nullptr, G_TYPE_BOOLEAN, 6, G_TYPE_STRING,
        G_TYPE_DOUBLE, G_TYPE_DOUBLE, G_TYPE_DOUBLE, G_TYPE_DOUBLE, G_TYPE_DOUBLE);
  }

 private:
  Ref<GstCaps> outgoing_caps(GstCaps* incoming) const override {
    return with_tensors_announced(incoming, *model());
  }

  // The application may decode the tensors.
  Contribution contribution() const override {
    Contribution given = InferenceElement::contribution();
    if (g_signal_has_handler_pending(element(), decode_signal, 0, TRUE))
      given.objects = Contribution::Objects::of_any_label;
    return given;
  }

  Attach plan(Pass& pass) override {
    if (pass.skipped) return {};
    return [this](GstBuffer* buffer, Pass& done) { attach(buffer, done); };
  }

  void attach(GstBuffer* buffer, Pass& pass) {
    const bool decodes = g_signal_has_handler_pending(element(), decode_signal, 0, FALSE);
    std::vector<Object> objects;
    add_findings(buffer, pass.picture, pass.regions, [&](Region& region, Findings& findings) {
      Crop& crop = region.crops[0];
      const size_t first = findings.tensors.size();
      for (auto& [name, value] : crop.results.tensors) {
        findings.tensors.push_back({pass.model->name(), name,
                                    tensor_id(*pass.model, findings.tensors.size() - first),
                                    std::make_shared<const HostTensor>(std::move(value))});
      }
      if (!decodes) return;
      const Placement& placement = crop.job->placement;
      Decoding decoding{element(),
                        relative_to(placement, placement.region.x - crop.rect.x,
                                    placement.region.y - crop.rect.y),
                        region.object ? std::optional(region.object->region_id) : std::nullopt,
                        objects};
      const OwnedStructure tensors = to_structure(std::span(findings.tensors).subspan(first));
      current_decoding = &decoding;
      g_signal_emit(element(), decode_signal, 0, buffer, tensors.get());
      current_decoding = nullptr;
    });
    if (decodes) attach_objects(buffer, pass.picture, objects);
  }

  static inline guint decode_signal = 0;
};

}  // namespace

bool register_infer(GstPlugin* plugin) { return register_element<Infer>(plugin); }

}  // namespace clnn::gst
