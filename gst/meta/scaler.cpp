#include "gst/meta/scaler.h"

#include "gst/support/element.h"
#include "gst/support/pipeline_graph.h"
#include "gst/support/weak_ref.h"

namespace clnn::gst {
namespace {

// A scaler describes its frames with members of its own, which is how it can be found.
bool is_member(const GstVideoInfo* info, GstElement* element) {
  GTypeQuery type;
  g_type_query(G_OBJECT_TYPE(element), &type);
  const auto offset = reinterpret_cast<uintptr_t>(info) - reinterpret_cast<uintptr_t>(element);
  return offset < type.instance_size;
}

Ref<GstElement> find_scaler(const GstVideoInfo* info) {
  thread_local WeakRef<GstElement> last;
  if (auto element = last.lock(); element && is_member(info, element.get())) return element;
  for (const Ref<GstElement>& ours : Element::all()) {
    for (const Ref<GstElement>& element : elements_around(ours.get())) {
      if (!is_member(info, element.get())) continue;
      last.reset(element.get());
      return element;
    }
  }
  return {};
}

bool adds_borders(const GstVideoInfo* info) {
  const Ref<GstElement> scaler = find_scaler(info);
  gboolean adds = FALSE;
  if (scaler && g_object_class_find_property(G_OBJECT_GET_CLASS(scaler.get()), "add-borders"))
    g_object_get(scaler.get(), "add-borders", &adds, nullptr);
  return adds;
}

}  // namespace

Rect scaled_area(const GstVideoMetaTransform& change) {
  const GstVideoInfo& from = *change.in_info;
  const GstVideoInfo& to = *change.out_info;
  const Rect whole{0, 0, to.width, to.height};
  // The shape of the picture, counted in the output's pixels.
  int across = 0;
  int down = 0;
  if (!gst_util_fraction_multiply(from.width, from.height, from.par_n, from.par_d, &across,
                                  &down) ||
      !gst_util_fraction_multiply(across, down, to.par_d, to.par_n, &across, &down) ||
      across <= 0 || down <= 0) {
    return whole;
  }
  Size size{to.width, static_cast<int>(gst_util_uint64_scale_int(to.width, down, across))};
  if (size.height > to.height)
    size = {static_cast<int>(gst_util_uint64_scale_int(to.height, across, down)), to.height};
  const Rect inner{(to.width - size.width) / 2, (to.height - size.height) / 2, size.width,
                   size.height};
  return inner == whole || size.width == 0 || size.height == 0 || !adds_borders(&from) ? whole
                                                                                       : inner;
}

}  // namespace clnn::gst
