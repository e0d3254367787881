#include "gst/support/va_display.h"

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "gst/support/peer_context.h"

namespace clnn::gst {
namespace {

struct Displays {
  std::recursive_mutex mutex;
  std::map<std::string, Ref<GstContext>> by_node;
};

// Never destroyed, as GStreamer may have gone by then.
Displays& displays() {
  static auto* const all = new Displays;
  return *all;
}

bool is_va_decoder(GstElementFactory* factory) {
  return factory != nullptr &&
         g_strcmp0(gst_plugin_feature_get_plugin_name(GST_PLUGIN_FEATURE(factory)), "va") == 0 &&
         gst_element_factory_list_is_type(
             factory, GST_ELEMENT_FACTORY_TYPE_DECODER | GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO);
}

// Before GStreamer 1.24 none has a rank, so there a rank of none is the user's only if it is named.
bool is_turned_off(GstPluginFeature* decoder) {
  const char* ranks = g_getenv("GST_PLUGIN_FEATURE_RANK");
  const bool is_named = ranks != nullptr && g_strrstr(ranks, GST_OBJECT_NAME(decoder)) != nullptr;
  return gst_plugin_feature_get_rank(decoder) == GST_RANK_NONE &&
         (is_named || GST_CHECK_VERSION(1, 24, 0));
}

G_GNUC_BEGIN_IGNORE_DEPRECATIONS  // The signal has no other type than GValueArray.

    GValueArray*
    with_va_decoders_first(GstElement*, GstPad*, GstCaps* caps, GValueArray* factories) {
  std::vector<gpointer> order;
  std::vector<gpointer> others;
  // Parsers stay ahead, as decodebin passes over one that it has used.
  for (const GValue& each : std::span(factories->values, factories->n_values)) {
    auto* factory = GST_ELEMENT_FACTORY(g_value_get_object(&each));
    if (is_va_decoder(factory)) continue;
    (gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_PARSER) ? order : others)
        .push_back(factory);
  }
  GList* features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "va");
  features = g_list_sort(features, gst_plugin_feature_rank_compare_func);
  const size_t parsers = order.size();
  for (GList* each = features; each != nullptr; each = each->next) {
    auto* factory = GST_IS_ELEMENT_FACTORY(each->data) ? GST_ELEMENT_FACTORY(each->data) : nullptr;
    if (is_va_decoder(factory) && !is_turned_off(GST_PLUGIN_FEATURE(factory)) &&
        gst_element_factory_can_sink_any_caps(factory, caps))
      order.push_back(factory);
  }
  gst_plugin_feature_list_free(features);  // The registry keeps them.
  if (order.size() == parsers) return nullptr;
  order.insert(order.end(), others.begin(), others.end());
  GValueArray* sorted = g_value_array_new(order.size());
  for (gpointer factory : order) {
    GValue value = G_VALUE_INIT;
    g_value_set_object(g_value_init(&value, G_TYPE_OBJECT), factory);
    g_value_array_append(sorted, &value);
    g_value_unset(&value);
  }
  return sorted;
}

G_GNUC_END_IGNORE_DEPRECATIONS

// Under the lock, so that cameras that start together open one display.
void share_display(GstBin*, GstBin*, GstElement* element) {
  if (!is_va_decoder(gst_element_get_factory(element)) ||
      application_context(element, VaDisplay::kContextType))
    return;
  const std::lock_guard lock(displays().mutex);
  // A decoder ignores the displays of other GPUs.
  for (const auto& [node, context] : displays().by_node)
    gst_element_set_context(element, context.get());
  if (gst_element_set_state(element, GST_STATE_READY) == GST_STATE_CHANGE_FAILURE) return;
  const auto query = adopt(gst_query_new_context(VaDisplay::kContextType));
  GstContext* context = nullptr;
  if (gst_pad_query(adopt(gst_element_get_static_pad(element, "src")).get(), query.get()))
    gst_query_parse_context(query.get(), &context);
  remember_va_display(share(context));
}

}  // namespace

VaDisplay VaDisplay::of(const GstContext* context) {
  if (!context || !gst_context_has_context_type(context, kContextType)) return {};
  const GstStructure* fields = gst_context_get_structure(context);
  const GValue* object = gst_structure_get_value(fields, "gst-display");
  if (object && G_VALUE_HOLDS_OBJECT(object)) return of(GST_OBJECT(g_value_get_object(object)));
  VaDisplay display;
  gst_structure_get(fields, "va-display", G_TYPE_POINTER, &display.handle, nullptr);
  return display;
}

VaDisplay VaDisplay::of(GstObject* gst_va_display) {
  if (!gst_va_display) return {};
  VaDisplay display{.owner = {gst_object_ref(gst_va_display), gst_object_unref}};
  g_object_get(gst_va_display, "va-display", &display.handle, nullptr);
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(gst_va_display), "path") != nullptr) {
    char* path = nullptr;
    g_object_get(gst_va_display, "path", &path, nullptr);
    if (path != nullptr) display.render_node = OwnedString(path).get();
  }
  return display;
}

VaDisplay VaDisplay::upstream_of(GstPad* sink) {
  const Ref<GstContext> context = peer_context(sink, kContextType);
  remember_va_display(context);
  return of(context.get());
}

void remember_va_display(const Ref<GstContext>& context) {
  const std::string node = VaDisplay::of(context.get()).render_node;
  const std::lock_guard lock(displays().mutex);
  if (!node.empty()) displays().by_node.try_emplace(node, context);
}

bool is_for_va_display(GstQuery* query) {
  const char* type = nullptr;
  return GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && gst_query_parse_context_type(query, &type) &&
         g_str_equal(type, VaDisplay::kContextType);
}

bool offer_va_display(GstQuery* query) {
  const std::lock_guard lock(displays().mutex);
  if (displays().by_node.size() != 1) return false;
  gst_query_set_context(query, displays().by_node.begin()->second.get());
  return true;
}

void prefer_va_decoders(GstElement* decodebin) {
  g_signal_connect(decodebin, "autoplug-sort", G_CALLBACK(with_va_decoders_first), nullptr);
  g_signal_connect(decodebin, "deep-element-added", G_CALLBACK(share_display), nullptr);
}

}  // namespace clnn::gst
