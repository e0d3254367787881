#include "gst/site/stage_settings.h"

#include <fmt/ranges.h>
#include <gst/gst.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

// Classes of static types are never freed.
GObjectClass* class_of(const std::string& element) {
  const auto factory = adopt(gst_element_factory_find(element.c_str()));
  const auto loaded = factory ? adopt(gst_plugin_feature_load(GST_PLUGIN_FEATURE(factory.get())))
                              : Ref<GstPluginFeature>();
  require(!!loaded, "the GStreamer element {} is not installed", element);
  return G_OBJECT_CLASS(
      g_type_class_ref(gst_element_factory_get_element_type(GST_ELEMENT_FACTORY(loaded.get()))));
}

// The site sets the others itself.
std::vector<std::string> open_properties(const std::string& element) {
  guint count = 0;
  const Owned<GParamSpec*, g_free> specs(g_object_class_list_properties(class_of(element), &count));
  std::vector<std::string> names;
  for (const GParamSpec* spec : std::span(specs.get(), count)) {
    if ((spec->flags & G_PARAM_WRITABLE) != 0 &&
        !is_among(spec->name, {"name", "parent", "qos", "uri", "source", "location", "file",
                               "config", "zones", "tripwires", "ground"})) {
      names.emplace_back(spec->name);
    }
  }
  return names;
}

std::string read_list(const SiteEntry& list) {
  std::vector<std::string> items;
  for (const SiteEntry& item : list.items()) {
    if (!item.is_map()) items.push_back(item.text().value);
    for (const SiteEntry& pair : item.is_map() ? item.members() : std::vector<SiteEntry>())
      items.push_back(pair.key() + ":" + pair.text().value);
  }
  const bool is_plain = std::ranges::all_of(items, [](const std::string& item) {
    return !item.empty() && item.find_first_of(",[]{}<>\"\\") == std::string::npos;
  });
  return is_plain ? fmt::to_string(fmt::join(items, ",")) : nlohmann::json(items).dump();
}

Setting read_text(const GParamSpec* spec, const SiteEntry& value) {
  const std::string_view name = spec->name;
  const bool is_read =
      name.ends_with("-file") || is_among(name, {"model", "text-model", "kafka-config"});
  if (is_read || is_among(name, {"file-path", "tuning-cache", "dump-input"})) {
    const bool is_output = name == "file-path" && is_among(value.text().value, {"-", "stdout"});
    return is_output ? value.text() : Setting{value.path(is_read), value.line()};
  }
  const bool takes_lists =
      is_among(name, {"classes", "labels", "prompts", "object-class", "blur-labels", "events",
                      "mean", "std", "roi", "address"});
  if (value.is_list() && takes_lists) return {read_list(value), value.line()};
  if ((value.is_map() && is_among(name, {"classes", "inputs", "tags"})) ||
      (value.is_list() && name == "tags"))
    return {value.json().dump(), value.line()};
  Setting setting = value.text();
  setting.is_secret |= (spec->flags & G_PARAM_READABLE) == 0 ||
                       (name == "address" && setting.value.find('@') != std::string::npos);
  return setting;
}

std::string read_choice(const GParamSpecEnum* spec, const SiteEntry& value) {
  const std::string given = OwnedString(g_ascii_strdown(value.text().value.c_str(), -1)).get();
  std::vector<std::string_view> names;
  for (const GEnumValue& each : std::span(spec->enum_class->values, spec->enum_class->n_values))
    names.emplace_back(each.value_nick);
  if (std::ranges::count(names, given) == 0)
    value.refuse("{} must be one of {}", value.key(), fmt::join(names, ", "));
  return given;
}

std::string read_whole(const SiteEntry& value, double least, double most) {
  const double number = value.number(least, std::min(most, 9e15));
  if (number != std::round(number)) value.refuse("{} must be a whole number", value.key());
  return fmt::format("{:.0f}", number);
}

}  // namespace

Setting read_setting(const std::string& element, const std::string& property,
                     const SiteEntry& value) {
  GParamSpec* spec = g_object_class_find_property(class_of(element), property.c_str());
  if (G_IS_PARAM_SPEC_STRING(spec)) return read_text(spec, value);
  Setting setting{.line = value.line()};
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    setting.value = read_choice(G_PARAM_SPEC_ENUM(spec), value);
  } else if (G_IS_PARAM_SPEC_BOOLEAN(spec)) {
    setting.value = value.truth() ? "true" : "false";
  } else if (G_IS_PARAM_SPEC_FLOAT(spec)) {
    setting.value = fmt::format(
        "{}", value.number(G_PARAM_SPEC_FLOAT(spec)->minimum, G_PARAM_SPEC_FLOAT(spec)->maximum));
  } else if (G_IS_PARAM_SPEC_UINT(spec)) {
    setting.value =
        read_whole(value, G_PARAM_SPEC_UINT(spec)->minimum, G_PARAM_SPEC_UINT(spec)->maximum);
  } else {
    setting.value = read_whole(value, 0, INFINITY);
  }
  return setting;
}

void read_section(const SiteEntry& section, Stage& stage) {
  stage.line = section.line();
  const std::vector<std::string> known = open_properties(stage.element);
  if (!section.is_map() && !section.is_empty() && std::ranges::count(known, "model") > 0) {
    stage.settings["model"] = read_setting(stage.element, "model", section);
    return;
  }
  for (const auto& [name, value] : section.fields(known))
    stage.settings[name] = read_setting(stage.element, name, value);
}

// A new model would take over before its other settings, and new blur would miss the pre-roll.
bool changes_while_playing(const std::string& element, const std::string& property) {
  const GParamSpec* spec = g_object_class_find_property(class_of(element), property.c_str());
  return (spec->flags & GST_PARAM_MUTABLE_PLAYING) != 0 && property != "model" &&
         element != "cloverlay";
}

}  // namespace clnn::gst
