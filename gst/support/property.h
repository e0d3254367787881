#pragma once

#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

#include "gst/support/element.h"

// Rows of a property table. Each binds a name to a member of the element, and holds the default.

namespace clnn::gst {

struct PropertyName {
  const char* name;
  const char* description;
  // Whether a change takes effect on flowing frames; otherwise it does at the next start.
  bool while_playing = false;

  GParamFlags flags() const {
    return static_cast<GParamFlags>(
        G_PARAM_READWRITE | G_PARAM_CONSTRUCT |
        (while_playing ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY));
  }
};

template <typename T>
struct Range {
  T minimum;
  T maximum;
  T initial;
};

template <typename T>
struct Choice {
  T value;
  const char* name;
  const char* description;
};

template <typename Owner, typename T, typename Load, typename Store>
Property bind_member(T Owner::* member, GParamSpec* spec, Load load, Store store) {
  return {spec,
          [=](Element& element, GValue* value) {
            store(value, element.setting(static_cast<Owner&>(element).*member));
          },
          [=](Element& element, const GValue* value) {
            element.change_setting<T>(static_cast<Owner&>(element).*member, load(value));
          }};
}

template <typename Owner>
Property property(bool Owner::* member, const PropertyName& name, bool initial) {
  return bind_member(
      member, g_param_spec_boolean(name.name, nullptr, name.description, initial, name.flags()),
      g_value_get_boolean, g_value_set_boolean);
}

template <typename Owner>
Property property(unsigned Owner::* member, const PropertyName& name, Range<unsigned> range) {
  return bind_member(member,
                     g_param_spec_uint(name.name, nullptr, name.description, range.minimum,
                                       range.maximum, range.initial, name.flags()),
                     g_value_get_uint, g_value_set_uint);
}

template <typename Owner>
Property property(uint64_t Owner::* member, const PropertyName& name, Range<uint64_t> range) {
  return bind_member(member,
                     g_param_spec_uint64(name.name, nullptr, name.description, range.minimum,
                                         range.maximum, range.initial, name.flags()),
                     g_value_get_uint64, g_value_set_uint64);
}

template <typename Owner>
Property property(float Owner::* member, const PropertyName& name, Range<float> range) {
  return bind_member(member,
                     g_param_spec_float(name.name, nullptr, name.description, range.minimum,
                                        range.maximum, range.initial, name.flags()),
                     g_value_get_float, g_value_set_float);
}

// NULL and the empty string are the same value.
template <typename Owner>
Property property(std::string Owner::* member, const PropertyName& name,
                  const char* initial = nullptr) {
  return bind_member(
      member, g_param_spec_string(name.name, nullptr, name.description, initial, name.flags()),
      [](const GValue* value) {
        const char* text = g_value_get_string(value);
        return std::string(text ? text : "");
      },
      [](GValue* value, const std::string& text) {
        g_value_set_string(value, text.empty() ? nullptr : text.c_str());
      });
}

// The first choice is the default.
template <typename Owner, typename T>
Property property(T Owner::* member, const PropertyName& name, const char* type_name,
                  const std::vector<Choice<T>>& choices) {
  GType type = g_type_from_name(type_name);
  if (type == 0) {
    auto* values = g_new0(GEnumValue, choices.size() + 1);  // GLib keeps them.
    for (size_t i = 0; i < choices.size(); ++i) {
      values[i] = {static_cast<int>(i), choices[i].description, choices[i].name};
    }
    type = g_enum_register_static(type_name, values);
  }
  return bind_member(
      member, g_param_spec_enum(name.name, nullptr, name.description, type, 0, name.flags()),
      [=](const GValue* value) { return choices.at(g_value_get_enum(value)).value; },
      [=](GValue* value, const T& chosen) {
        const auto found = std::ranges::find(choices, chosen, &Choice<T>::value);
        g_value_set_enum(value, static_cast<int>(found - choices.begin()));
      });
}

// Raises the flag whenever it is set, also to the same value.
template <typename Owner>
Property flagging(Property row, std::atomic<bool> Owner::* flag) {
  row.set = [store = row.set, flag](Element& element, const GValue* value) {
    store(element, value);
    static_cast<Owner&>(element).*flag = true;
  };
  return row;
}

// A read-only structure.
template <typename Owner>
Property property(OwnedStructure (Owner::*read)() const, const PropertyName& name) {
  return {g_param_spec_boxed(name.name, nullptr, name.description, GST_TYPE_STRUCTURE,
                             G_PARAM_READABLE),
          [=](Element& element, GValue* value) {
            g_value_take_boxed(value, (static_cast<Owner&>(element).*read)().release());
          }};
}

}  // namespace clnn::gst
