#include "gst/support/pipeline_graph.h"

namespace clnn::gst {
namespace {

// Takes the iterator.
template <typename T>
std::vector<Ref<T>> collect(GstIterator* iterator) {
  const Owned<GstIterator, gst_iterator_free> owned(iterator);
  std::vector<Ref<T>> all;
  const auto add = [](const GValue* item, gpointer to) {
    static_cast<std::vector<Ref<T>>*>(to)->push_back(
        share(static_cast<T*>(g_value_get_object(item))));
  };
  while (iterator && gst_iterator_foreach(iterator, add, &all) == GST_ITERATOR_RESYNC) {
    all.clear();
    gst_iterator_resync(iterator);
  }
  return all;
}

}  // namespace

std::string_view factory_name(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory ? GST_OBJECT_NAME(factory) : "";
}

std::vector<Ref<GstPad>> inputs_of(GstPad* source_pad) {
  // A selector links only its active pad, though frames of the last one may still be on their way.
  const auto element = adopt(gst_pad_get_parent_element(source_pad));
  return collect<GstPad>(element && factory_name(element.get()) == "input-selector"
                             ? gst_element_iterate_sink_pads(element.get())
                             : gst_pad_iterate_internal_links(source_pad));
}

Ref<GstObject> outermost(GstElement* element) {
  Ref<GstObject> top = share(GST_OBJECT(element));
  while (auto parent = adopt(gst_object_get_parent(top.get()))) top = std::move(parent);
  return top;
}

bool is_pipeline_stopping(GstElement* element) {
  const Ref<GstObject> top = outermost(element);
  if (!GST_IS_PIPELINE(top.get())) return false;
  GST_OBJECT_LOCK(top.get());
  const GstState target = GST_STATE_TARGET(top.get());
  GST_OBJECT_UNLOCK(top.get());
  return target <= GST_STATE_READY;
}

std::vector<Ref<GstElement>> elements_around(GstElement* element) {
  const Ref<GstObject> top = outermost(element);
  if (!GST_IS_BIN(top.get())) return {};
  return collect<GstElement>(gst_bin_iterate_recurse(GST_BIN(top.get())));
}

}  // namespace clnn::gst
