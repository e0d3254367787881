#include "gst/site/site_shapes.h"

#include <glib.h>

#include <nlohmann/json.hpp>

#include "engine/base/files.h"
#include "engine/models/labels.h"
#include "gst/zones/zone_file.h"

namespace clnn::gst {
namespace {

using Json = nlohmann::json;
using Kind = ZoneState::Kind;

constexpr std::pair<const char*, Kind> kShapeLists[] = {{"zones", Kind::zone},
                                                        {"tripwires", Kind::tripwire}};
constexpr size_t kLongestId = 200;

// The zone file's reader names the property that it was given, which means nothing here.
template <typename Read>
void check_shapes(Read read) {
  try {
    read();
  } catch (const Error& error) {
    const std::string_view cause = error.what();
    fail("{}", cause.substr(cause.find(": ") + 2));
  }
}

Json read_object(const SiteEntry& entry, std::span<const std::string_view> keys) {
  Json object = Json::object();
  for (const auto& [key, value] : entry.fields({keys.begin(), keys.end()})) {
    if (value.is_empty()) value.refuse("{} has no value", key);
    if (key == "id") {
      object[key] = value.text().value;
    } else if (key == "object-class" && value.is_list()) {
      object[key] = Json::array();
      for (const SiteEntry& label : value.items()) object[key].push_back(label.text().value);
    } else {
      object[key] = value.json();
    }
  }
  return object;
}

// A zone file's keys may be spelt in several ways, and the page reads only one.
Json respelt(const Json& object, std::span<const std::string_view> keys) {
  const auto letters = [](std::string_view key) {
    std::string kept;
    for (const char each : key) kept.append(g_ascii_isalpha(each) ? 1 : 0, g_ascii_tolower(each));
    return kept;
  };
  Json known = Json::object();
  for (const auto& [key, value] : object.items()) {
    const auto found = std::ranges::find(keys, letters(key), letters);
    if (found != keys.end() && !value.is_null()) known[std::string(*found)] = value;
  }
  if (known.contains("id") && !known["id"].is_string()) known["id"] = known["id"].dump();
  return known;
}

void add_file(const SiteEntry& entry, Json& layout, ZoneList& list) {
  const std::string path = entry.path(true);
  with_context(entry.place(), [&] { list.add_file(path); });
  if (!list.unknown_keys.empty())
    entry.refuse("{} has the unknown key \"{}\"", path, list.unknown_keys[0]);
  const Json file = respelt(Json::parse(read_file(path), nullptr, true, /*ignore_comments=*/true),
                            std::array<std::string_view, 3>{"zones", "tripwires", "ground"});
  for (const auto& [key, kind] : kShapeLists) {
    const Json shapes = file.value(key, Json::array());
    for (const Json& shape : shapes.is_array() ? shapes : Json::array({shapes}))
      layout[key].push_back(respelt(shape, kShapeKeys));
  }
  if (file.contains("ground")) layout["ground"] = respelt(file["ground"], kGroundKeys);
}

auto prompted_stage(auto& camera) {
  return std::ranges::find_if(
      camera.stages, [](const Stage& stage) { return stage.settings.contains("prompts"); });
}

}  // namespace

Json read_layout(const std::map<std::string, SiteEntry>& camera) {
  Json layout{{"zones", Json::array()}, {"tripwires", Json::array()}};
  ZoneList list;
  if (camera.contains("zone-file")) add_file(camera.at("zone-file"), layout, list);
  for (const auto& [key, kind] : kShapeLists) {
    if (!camera.contains(key)) continue;
    for (const SiteEntry& entry : camera.at(key).items()) {
      const Json& shape = layout[key].emplace_back(read_object(entry, kShapeKeys));
      with_context(entry.place(), [&, kind = kind] {
        check_shapes([&] { list.add_inline(kind, shape.dump()); });
      });
    }
  }
  if (camera.contains("ground")) {
    layout["ground"] = read_object(camera.at("ground"), kGroundKeys);
    with_context(camera.at("ground").place(),
                 [&] { check_shapes([&] { list.set_ground(layout["ground"].dump()); }); });
  }
  return layout;
}

Json layout_of(const CameraSetup& camera) {
  Json layout{{"zones", Json::array()}, {"tripwires", Json::array()}};
  for (const char* key : {"zones", "tripwires", "ground"}) {
    const std::string text = camera.find("clzones")->value(key);
    if (!text.empty()) layout[key] = Json::parse(text);
  }
  if (const auto stage = prompted_stage(camera); stage != camera.stages.end())
    layout["prompts"] = split_list(stage->value("prompts"));
  return layout;
}

void set_layout(CameraSetup& camera, const Json& layout) {
  require(layout.is_object(), "a layout is an object with zones, tripwires, ground and prompts");
  for (const auto& [key, value] : layout.items())
    require(key == "zones" || key == "tripwires" || key == "ground" || key == "prompts",
            "a layout has no key \"{}\"", key);
  auto& settings = std::ranges::find(camera.stages, "clzones", &Stage::element)->settings;
  ZoneList list;
  for (const auto& [key, kind] : kShapeLists) {
    const Json shapes = layout.value(key, Json::array());
    require(shapes.is_array(), "{} must be an array", key);
    check_shapes([&, kind = kind] { list.add_inline(kind, shapes.dump()); });
    Json plain = Json::array();
    for (const Json& shape : shapes) plain.push_back(respelt(shape, kShapeKeys));
    settings[key].value = plain.dump();
  }
  if (layout.value("ground", Json()).is_null()) {
    settings.erase("ground");
  } else {
    check_shapes([&] { list.set_ground(layout["ground"].dump()); });
    settings["ground"].value = respelt(layout["ground"], kGroundKeys).dump();
  }
  if (!list.unknown_keys.empty()) fail("the key \"{}\" is unknown", list.unknown_keys[0]);
  for (const Zone& zone : list.zones)
    require(zone.state.id.size() <= kLongestId, "a name may have {} bytes", kLongestId);

  if (!layout.contains("prompts")) return;
  const Json& prompts = layout["prompts"];
  const auto stage = prompted_stage(camera);
  require(stage != camera.stages.end(), "no model of this camera has prompts");
  require(prompts.is_array() && !prompts.empty() && std::ranges::all_of(prompts, &Json::is_string),
          "prompts must be a list of one or more texts");
  if (Json(split_list(stage->value("prompts"))) != prompts)
    stage->settings["prompts"].value = prompts.dump();
}

}  // namespace clnn::gst
