#pragma once

#include <glib-object.h>

// GObject subclasses whose state is a C++ object.

namespace clnn::gst {

inline GType register_subtype(GType base_type, const char* name, GClassInitFunc init_class,
                              GInstanceInitFunc init_instance = nullptr) {
  GTypeQuery base;
  g_type_query(base_type, &base);
  return g_type_register_static_simple(base_type, name, base.class_size, init_class,
                                       base.instance_size, init_instance, GTypeFlags{});
}

inline GQuark state_quark() {
  static const GQuark quark = g_quark_from_static_string("clnn-state");
  return quark;
}

// The object deletes `state` when it is finalized.
template <typename State>
void set_state_of(gpointer object, State* state) {
  g_object_set_qdata_full(G_OBJECT(object), state_quark(), state,
                          [](gpointer data) { delete static_cast<State*>(data); });
}

template <typename State>
State& state_of(gpointer object) {
  return *static_cast<State*>(g_object_get_qdata(G_OBJECT(object), state_quark()));
}

}  // namespace clnn::gst
