#include "gst/infer/tensor_description.h"

namespace clnn::gst {
namespace {

struct FamilyIds {
  std::string_view preset;
  const char* group;
  std::array<const char*, 2> suffixes{"", ""};
};

constexpr FamilyIds kFamilyIds[] = {
    {"yolov8", "yolo-v8-out"},
    {"yolov8-seg", "yolo-v8-segmentation-out", {"-detections", "-protos"}},
    {"yolov8-pose", "yolo-v8-pose-out"},
    {"yolov8-obb", "yolo-v8-obb-out"},
    {"yolo-end2end", "yolo-26-end2end-out"},
    {"yolox-decoded", "yolox-out"},
};

const FamilyIds* family_ids(const LoadedModel& model) {
  const ModelDescription& description = model.description();
  const auto* found = std::ranges::find(kFamilyIds, description.preset, &FamilyIds::preset);
  if (found == std::end(kFamilyIds)) return nullptr;
  return description.outputs.size() == (*found->suffixes[1] == '\0' ? 1U : 2U) ? found : nullptr;
}

void set_dims(GstStructure* structure, const Shape& shape) {
  GValue dims = G_VALUE_INIT;
  gst_value_array_init(&dims, shape.size());
  for (const int64_t extent : shape) {
    GValue one = G_VALUE_INIT;
    g_value_set_int(g_value_init(&one, G_TYPE_INT), static_cast<int>(extent));
    gst_value_array_append_and_take_value(&dims, &one);
  }
  gst_structure_take_value(structure, "dims", &dims);
}

const char* type_name(Numeric numeric) { return numeric == Numeric::real ? "float32" : "int64"; }

}  // namespace

std::string tensor_id(const LoadedModel& model, size_t output) {
  const std::string& name = model.description().outputs.at(output).name;
  const auto& stated = model.settings().info.tensor_ids;
  if (const auto found = stated.find(name); found != stated.end()) return found->second;
  const FamilyIds* family = family_ids(model);
  return family != nullptr ? std::string(family->group) + family->suffixes.at(output) : name;
}

Ref<GstCaps> with_tensors_announced(GstCaps* caps, [[maybe_unused]] const LoadedModel& model) {
#if GST_CHECK_VERSION(1, 28, 0)
  std::string group = model.settings().info.group_id;
  if (group.empty() && family_ids(model) != nullptr) group = family_ids(model)->group;
  if (group.empty()) return share(caps);
  GValue list = G_VALUE_INIT;
  g_value_init(&list, GST_TYPE_UNIQUE_LIST);
  const auto& outputs = model.description().outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string id = tensor_id(model, i);
    GstCaps* tensor =
        gst_caps_new_simple("tensor/strided", "tensor-id", G_TYPE_STRING, id.c_str(), "dims-order",
                            G_TYPE_STRING, is_called_column_major(id) ? "col-major" : "row-major",
                            "type", G_TYPE_STRING, type_name(outputs[i].numeric), nullptr);
    set_dims(gst_caps_get_structure(tensor, 0), outputs[i].shape);
    GValue item = G_VALUE_INIT;
    g_value_take_boxed(g_value_init(&item, GST_TYPE_CAPS), tensor);
    gst_value_unique_list_append_and_take_value(&list, &item);
  }
  Ref<GstCaps> announced = adopt(gst_caps_copy(caps));
  GstStructure* video = gst_caps_get_structure(announced.get(), 0);
  GstStructure* earlier = nullptr;
  gst_structure_get(video, "tensors", GST_TYPE_STRUCTURE, &earlier, nullptr);
  const OwnedStructure groups(earlier != nullptr ? earlier
                                                 : gst_structure_new_empty("tensorgroups"));
  gst_structure_take_value(groups.get(), group.c_str(), &list);
  gst_structure_set(video, "tensors", GST_TYPE_STRUCTURE, groups.get(), nullptr);
  return announced;
#else
  return share(caps);
#endif
}

OwnedStructure to_structure(std::span<const RawTensor> tensors) {
  using Owner = std::shared_ptr<const HostTensor>;
  OwnedStructure all(gst_structure_new_empty("tensors"));
  for (const RawTensor& tensor : tensors) {
    const HostTensor& value = *tensor.value;
    const std::span bytes = value.numeric() == Numeric::real
                                ? std::as_bytes(std::span(value.reals()))
                                : std::as_bytes(std::span(value.integers()));
    const Owned<GBytes, g_bytes_unref> data(g_bytes_new_with_free_func(
        bytes.data(), bytes.size(), [](gpointer owner) { delete static_cast<Owner*>(owner); },
        new Owner(tensor.value)));
    const OwnedStructure one(gst_structure_new("tensor", "type", G_TYPE_STRING,
                                               type_name(value.numeric()), "data", G_TYPE_BYTES,
                                               data.get(), nullptr));
    set_dims(one.get(), value.shape());
    gst_structure_set(all.get(), tensor.name.c_str(), GST_TYPE_STRUCTURE, one.get(), nullptr);
  }
  return all;
}

}  // namespace clnn::gst
