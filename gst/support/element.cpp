#include "gst/support/element.h"

#include <list>

#include "engine/base/text.h"
#include "gst/support/subtype.h"
#include "gst/support/weak_ref.h"

namespace clnn::gst {
namespace {

struct Instances {
  std::mutex mutex;
  std::list<WeakRef<GstElement>> list;
};

Instances& instances() {
  static auto* const all = new Instances;  // Streaming threads may outlive static objects.
  return *all;
}

const ElementFactory& factory_of(GType type) {
  return *static_cast<const ElementFactory*>(g_type_get_qdata(type, state_quark()));
}

const Property& property_of(GParamSpec* spec, guint id) {
  return factory_of(spec->owner_type).description.properties[id - 1];
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec* spec) {
  Element& element = Element::of(object);
  element.attempt([&] { property_of(spec, id).get(element, value); });
}

void set_property(GObject* object, guint id, const GValue* value, GParamSpec* spec) {
  Element& element = Element::of(object);
  element.attempt([&] { property_of(spec, id).set(element, value); });
}

void init_class(gpointer type_class, gpointer /*data*/) {
  const ElementFactory& factory = factory_of(G_TYPE_FROM_CLASS(type_class));
  const ElementClass& description = factory.description;

  GObjectClass* object_class = G_OBJECT_CLASS(type_class);
  object_class->get_property = get_property;
  object_class->set_property = set_property;
  guint id = 0;
  for (const Property& property : description.properties) {
    g_object_class_install_property(object_class, ++id, property.spec);
  }

  GstElementClass* element_class = GST_ELEMENT_CLASS(type_class);
  gst_element_class_set_static_metadata(element_class, description.title,
                                        description.classification, description.description,
                                        "The gst-clnn authors");
  if (description.sink_caps) {
    gst_element_class_add_pad_template(
        element_class,
        gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, description.sink_caps.get()));
  }
  gst_element_class_add_pad_template(
      element_class,
      gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, description.source_caps.get()));
  factory.install_methods(type_class);
}

void init_instance(GTypeInstance* instance, gpointer /*type_class*/) {
  Element* element = factory_of(G_TYPE_FROM_INSTANCE(instance)).create(GST_ELEMENT(instance));
  set_state_of(instance, element);
  Element::all();  // Forgets those that are gone.
  const std::lock_guard lock(instances().mutex);
  instances().list.emplace_back(GST_ELEMENT(instance));
}

}  // namespace

GstDebugCategory* debug_category() {
  static GstDebugCategory* const category = [] {
    GstDebugCategory* created = nullptr;
    GST_DEBUG_CATEGORY_INIT(created, "clnn", 0, "Neural networks on OpenCL");
    return created;
  }();
  return category;
}

bool Element::is_ours(GstElement* element) {
  return g_type_get_qdata(G_OBJECT_TYPE(element), state_quark()) != nullptr;
}

std::vector<Ref<GstElement>> Element::all() {
  std::vector<Ref<GstElement>> alive;
  const std::lock_guard lock(instances().mutex);
  instances().list.remove_if([&](const WeakRef<GstElement>& known) {
    Ref<GstElement> element = known.lock();
    if (element) alive.push_back(element);
    return !element;
  });
  return alive;
}

Element& Element::find(gpointer element) { return state_of<Element>(element); }

void Element::post(GstMessageType type, const std::string& text) const {
  // A message may quote a damaged file.
  const std::string valid = valid_text(text.c_str());
  if (type == GST_MESSAGE_ERROR) {
    GST_ELEMENT_ERROR(element_, RESOURCE, FAILED, ("%s", valid.c_str()), (nullptr));
  } else if (type == GST_MESSAGE_WARNING) {
    GST_ELEMENT_WARNING(element_, RESOURCE, SETTINGS, ("%s", valid.c_str()), (nullptr));
  } else {
    // gst-launch-1.0 prints only the second text of such a message.
    GST_ELEMENT_INFO(element_, RESOURCE, SETTINGS, ("%s", valid.c_str()), ("%s", valid.c_str()));
  }
}

bool register_element(GstPlugin* plugin, const ElementFactory& factory) {
  GType type = g_type_from_name(factory.description.type_name);
  if (type == 0) {
    // The factory keeps these for good, which GStreamer's leak tracer must be told.
    for (GstCaps* caps :
         {factory.description.sink_caps.get(), factory.description.source_caps.get()}) {
      if (caps) GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    }
    type = register_subtype(factory.base_type, factory.description.type_name, init_class,
                            init_instance);
    g_type_set_qdata(type, state_quark(), const_cast<ElementFactory*>(&factory));
  }
  return gst_element_register(plugin, factory.description.name, GST_RANK_NONE, type);
}

}  // namespace clnn::gst
