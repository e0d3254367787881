#include "gst/site/page_edits.h"

#include <glib.h>

#include <nlohmann/json.hpp>
#include <set>

#include "engine/base/files.h"
#include "gst/site/site_shapes.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int kVersion = 1;
constexpr size_t kMaxFileMib = 16;
constexpr int kMaxDepth = 16;

fs::path file_of(const Site& site, const CameraSetup& camera) {
  return site.data / "layouts" / (camera.name + ".json");
}

// Null if there is none.
Json shape_in(const Json& layout, const char* list, const Json& id) {
  for (const Json& shape : layout.at(list)) {
    if (shape.at("id") == id) return shape;
  }
  return {};
}

}  // namespace

Json merge_layouts(const Json& base, const Json& edited, const Json& stated) {
  Json merged = Json::object();
  for (const char* list : {"zones", "tripwires"}) {
    merged[list] = Json::array();
    std::set<Json> seen;
    for (const Json* layout : {&edited, &stated}) {
      for (const Json& shape : layout->at(list)) {
        const Json& id = shape.at("id");
        const Json now = shape_in(stated, list, id);
        const Json chosen = now == shape_in(base, list, id) ? shape_in(edited, list, id) : now;
        if (seen.insert(id).second && !chosen.is_null()) merged[list].push_back(chosen);
      }
    }
  }
  for (const char* key : {"ground", "prompts"}) {
    const Json now = stated.value(key, Json());
    const Json chosen = now == base.value(key, Json()) ? edited.value(key, Json()) : now;
    if (!chosen.is_null()) merged[key] = chosen;
  }
  return merged;
}

void apply_page_edits(Site& site) {
  for (CameraSetup& camera : site.cameras) {
    const fs::path file = file_of(site, camera);
    if (std::error_code absent; !fs::exists(file, absent)) continue;
    with_context("cannot use " + file.string(), [&] {
      try {
        const Json saved =
            Json::parse(read_file(file, kMaxFileMib),
                        [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
                          require(depth <= kMaxDepth, "it is nested more than {} deep", kMaxDepth);
                          return true;
                        });
        require(saved.at("version") == kVersion, "it is of a later release. Upgrade clnn");
        set_layout(camera, merge_layouts(saved.at("base"), saved.at("edited"), layout_of(camera)));
      } catch (const Json::exception& error) {
        fail("{}", error.what());
      }
    });
  }
}

void save_page_edits(const Site& site, const CameraSetup& stated, const Json& layout) {
  const fs::path file = file_of(site, stated);
  std::error_code told_by_the_write;
  fs::create_directories(file.parent_path(), told_by_the_write);
  const std::string text =
      Json{{"version", kVersion}, {"base", layout_of(stated)}, {"edited", layout}}.dump(1) + "\n";
  g_autoptr(GError) error = nullptr;
  g_file_set_contents_full(
      file.c_str(), text.data(), std::ssize(text),
      GFileSetContentsFlags(G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE), 0666,
      &error);
  if (error != nullptr) fail("the layout cannot be saved: {}", error->message);
}

}  // namespace clnn::gst
