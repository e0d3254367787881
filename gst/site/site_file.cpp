// Reads a site file into each camera's stages.

#include <gst/gst.h>

#include <nlohmann/json.hpp>

#include "engine/base/files.h"
#include "engine/base/owned.h"
#include "gst/site/site_shapes.h"
#include "gst/site/stage_settings.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;
using Fields = std::map<std::string, SiteEntry>;

constexpr size_t kMaxFileMib = 4;
constexpr size_t kMostCameras = 1000;
constexpr size_t kLongestName = 100;

// Those that the site may hold for all of its cameras.
std::vector<std::string> with_shared_keys(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"model", "detect", "track", "stages", "count", "blur", "blur-hold",
                           "blur-margin", "record", "publish", "index", "connection"});
  return keys;
}

void replace_all(std::string& text, std::string_view old, const std::string& replacement) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += replacement.size())
    text.replace(at, old.size(), replacement);
}

class CameraReader {
 public:
  CameraReader(const Site& site, const Fields& shared, const SiteEntry& entry,
               const std::string& name)
      : site_(site), shared_(shared), entry_(entry), camera_{name} {
    if (!entry.is_map()) return;
    own_ = entry.fields(with_shared_keys(
        {"name", "uri", "file", "loop", "zones", "tripwires", "ground", "zone-file"}));
  }

  CameraSetup read() {
    add_source();
    add_models();
    camera_.stages.push_back(merged("clzones", "count"));
    set_layout(camera_, read_layout(own_));
    for (const char* key : {"zones", "tripwires"}) {
      camera_.stages.back().settings[key].line =
          (own_.contains(key) ? own_.at(key) : entry_).line();
    }
    add_blur();
    add_recorder();
    add_index();
    for (const SiteEntry& output : nearest("publish")) add_output(output);
    camera_.stages.push_back(
        {"fakesink",
         {{"sync", {camera_.is_file() ? "true" : "false"}}, {"enable-last-sample", {"false"}}}});
    return std::move(camera_);
  }

 private:
  // The camera's, else the site's, else null.
  const SiteEntry* find(const std::string& key) const {
    return own_.contains(key) ? &own_.at(key) : shared_.contains(key) ? &shared_.at(key) : nullptr;
  }

  std::vector<SiteEntry> nearest(const std::string& key) const {
    return find(key) != nullptr && !is_off(key) ? find(key)->items() : std::vector<SiteEntry>();
  }

  bool is_off(const std::string& key) const {
    return find(key) != nullptr && find(key)->is_truth() && !find(key)->truth();
  }

  // The camera's section over the site's.
  Stage merged(const char* element, const std::string& key) const {
    Stage stage{element, {}, entry_.line()};
    const bool is_optional = key == "record" || key == "index";
    for (const Fields* level : {&shared_, &own_}) {
      if (level->contains(key) && !(is_optional && level->at(key).is_truth()))
        read_section(level->at(key), stage);
      if (key != "detect" || !level->contains("model")) continue;
      const SiteEntry& model = level->at("model");
      Stage alone{element};
      if (level->contains(key)) read_section(level->at(key), alone);
      if (alone.settings.contains("model"))
        model.refuse("detect names a model too. Keep one of the two");
      stage.settings["model"] = read_setting(element, "model", model);
    }
    return stage;
  }

  void add_source() {
    if (entry_.is_empty() || (entry_.is_map() && own_.contains("uri") == own_.contains("file")))
      entry_.refuse("the camera \"{}\" needs either uri or file", camera_.name);
    const SiteEntry& given =
        !entry_.is_map() ? entry_ : own_.at(own_.contains("uri") ? "uri" : "file");
    Setting address = given.text(true);
    if (own_.contains("loop")) camera_.loops = own_.at("loop").truth();
    if (address.value.starts_with("file://")) {
      const OwnedString path(g_filename_from_uri(address.value.c_str(), nullptr, nullptr));
      if (!path || !g_file_test(path.get(), G_FILE_TEST_EXISTS))
        given.refuse("there is no such file");
      return add_file(path.get(), given);
    }
    if (address.value.find("://") == std::string::npos) {
      if (address.value.find('@') != std::string::npos && !fs::exists(given.path(false)))
        given.refuse("a camera's address begins with its scheme, such as rtsp://");
      return add_file(given.path(true), given);
    }
    if (!gst_uri_is_valid(address.value.c_str()) ||
        !gst_uri_protocol_is_supported(
            GST_URI_SRC, OwnedString(gst_uri_get_protocol(address.value.c_str())).get())) {
      given.refuse("no installed plugin plays this address. A camera's is like rtsp://host/stream");
    }
    if (camera_.loops) own_.at("loop").refuse("loop is for files");
    Stage source = merged("clsource", "connection");
    // Cameras also take a password in the path or the query.
    address.is_secret |= address.value.find_first_of("@?=&") != std::string::npos;
    source.settings["uri"] = address;
    // The site's certificates are for those of its cameras that use TLS.
    if (!address.value.starts_with("rtsps") && !address.value.starts_with("https") &&
        !own_.contains("connection"))
      source.settings.erase("tls-ca-file");
    camera_.stages.push_back(std::move(source));
  }

  void add_file(const fs::path& path, const SiteEntry& given) {
    if (fs::is_directory(path))
      given.refuse("{} is a folder. Name each file, or use clnn detect", path.string());
    camera_.stages.push_back({"clfilesrc", {{"location", {path, given.line()}}}, given.line()});
  }

  void add_models() {
    camera_.stages.push_back(merged("cldetect", "detect"));
    if (!camera_.stages.back().settings.contains("model"))
      entry_.refuse("the camera \"{}\" has no detector. Set model, for it or for the site",
                    camera_.name);
    auto tracker_place = std::ssize(camera_.stages);
    for (const SiteEntry& item : nearest("stages")) {
      if (!item.is_map() && item.text().value == "track") {
        tracker_place = std::ssize(camera_.stages);
        continue;
      }
      const Fields kinds = item.fields({"detect", "classify", "segment", "map"});
      if (kinds.size() != 1)
        item.refuse(
            "each stage is one of detect, classify, segment and map, after a dash of its own");
      Stage& stage = camera_.stages.emplace_back("cl" + kinds.begin()->first);
      read_section(kinds.begin()->second, stage);
      if (!stage.settings.contains("model")) item.refuse("this stage needs a model");
    }
    camera_.stages.insert(camera_.stages.begin() + tracker_place, merged("cltrack", "track"));
  }

  // It only blurs. The page draws the rest, while somebody watches.
  void add_blur() {
    if (find("blur") == nullptr || is_off("blur")) return;
    Stage overlay{"cloverlay",
                  {{"blur-labels", read_setting("cloverlay", "blur-labels", *find("blur"))}},
                  find("blur")->line()};
    if (overlay.value("blur-labels").empty()) return;
    for (const char* key : {"blur-hold", "blur-margin"}) {
      if (find(key) != nullptr) overlay.settings[key] = read_setting("cloverlay", key, *find(key));
    }
    for (const char* key : {"show-boxes", "show-labels", "show-keypoints", "show-zones"})
      overlay.settings[key] = {"false"};
    overlay.settings["trail-length"] = overlay.settings["mask-opacity"] = {"0"};
    camera_.stages.push_back(std::move(overlay));
  }

  void add_recorder() {
    if (is_off("record")) return;
    Stage recorder = merged("clrecord", "record");
    recorder.settings["location"] = {site_.recordings()};
    recorder.settings["source"] = {camera_.name};
    recorder.settings.try_emplace("stop-on-error", Setting{"false"});
    camera_.stages.push_back(std::move(recorder));
  }

  void add_index() {
    if (find("index") == nullptr || is_off("index")) return;
    Stage index = merged("clindex", "index");
    if (!index.settings.contains("model"))
      find("index")->refuse("index needs a model, such as SigLIP");
    index.settings["location"] = {site_.data};
    const bool plays_once = camera_.is_file() && !camera_.loops;
    index.settings[plays_once ? "file" : "source"] = {
        plays_once ? camera_.stages[0].value("location") : camera_.name};
    camera_.stages.push_back(std::move(index));
  }

  void add_output(const SiteEntry& entry) {
    Stage output{"clpublish"};
    read_section(entry, output);
    const bool is_file = output.value("method").empty() || output.value("method") == "file";
    if (is_file && output.settings.contains("address"))
      entry.refuse("an address needs method: mqtt or method: kafka");
    if (is_file && !output.settings.contains("file-path"))
      entry.refuse("each output needs a file-path, or a method and an address");
    if (!is_file && (!output.settings.contains("address") || !output.settings.contains("topic")))
      entry.refuse("a broker needs an address and a topic");
    // A restart would otherwise begin a new file.
    if (is_file && output.value("format") != "coco")
      output.settings.try_emplace("append", Setting{"true"});
    for (const char* key : {"file-path", "topic", "mqtt-client-id"}) {
      if (output.settings.contains(key))
        replace_all(output.settings[key].value, "{camera}", camera_.name);
    }
    output.settings["source"] = {camera_.name};
    camera_.stages.push_back(std::move(output));
  }

  const Site& site_;
  const Fields& shared_;
  const SiteEntry& entry_;
  Fields own_;
  CameraSetup camera_;
};

// It becomes the name of a file.
void check_name(const std::string& name, const SiteEntry& entry, const Site& site) {
  if (name.empty() || name.size() > kLongestName || name.starts_with('.') ||
      std::ranges::any_of(name, [](char each) { return each == '/' || g_ascii_iscntrl(each); })) {
    entry.refuse("a camera's name has 1 to {} bytes, no slash, and no dot at its start",
                 kLongestName);
  }
  if (std::ranges::count(site.cameras, name, &CameraSetup::name) > 0)
    entry.refuse("another camera is called \"{}\" too", name);
}

std::string name_in_list(const SiteEntry& entry) {
  for (const SiteEntry& member : entry.is_map() ? entry.members() : std::vector<SiteEntry>()) {
    if (g_ascii_strcasecmp(member.key().c_str(), "name") == 0) return member.text().value;
  }
  entry.refuse("each camera of a list needs a name");
}

void read_cameras(const Fields& fields, Site& site) {
  const SiteEntry& cameras = fields.at("cameras");
  const std::vector<SiteEntry> entries = cameras.is_list() ? cameras.items() : cameras.members();
  if (entries.empty() || entries.size() > kMostCameras)
    cameras.refuse("a site has 1 to {} cameras", kMostCameras);
  for (const SiteEntry& entry : entries) {
    const std::string name = cameras.is_list() ? name_in_list(entry) : entry.key();
    check_name(name, entry, site);
    if (!cameras.is_list() && entry.is_map() &&
        std::ranges::count(entry.members(), "name", &SiteEntry::key) > 0)
      entry.refuse("this camera's name is its key, \"{}\". Leave name out", name);
    site.cameras.push_back(CameraReader(site, fields, entry, name).read());
  }
}

void read_server(const Fields& fields, Site& site) {
  if (fields.contains("listen")) site.listen = fields.at("listen").text().value;
  if (fields.contains("token")) {
    site.token = fields.at("token").text().value;
    if (site.token.size() < kShortestToken)
      fields.at("token").refuse(
          "a token needs {} characters or more. openssl rand -hex 16 makes one", kShortestToken);
  }
  if (!fields.contains("tls")) return;
  const Fields tls = fields.at("tls").fields({"certificate", "key"});
  if (tls.size() != 2) fields.at("tls").refuse("tls needs certificate and key, as PEM files");
  site.certificate = tls.at("certificate").path(true);
  site.key = tls.at("key").path(true);
}

}  // namespace

Site parse_site(const std::string& text, const fs::path& file, const fs::path& data) {
  const SiteEntry root = SiteEntry::parse(text, file);
  const Fields fields = root.fields(
      with_shared_keys({"version", "cameras", "listen", "token", "tls", "data", "keep-days"}));
  if (fields.contains("version") && fields.at("version").number(1, 1e6) != 1)
    fields.at("version").refuse("this release reads version 1. Upgrade clnn");
  if (!fields.contains("cameras")) root.refuse("the file needs cameras");
  Site site{file};
  site.data = !data.empty()             ? fs::absolute(data)
              : fields.contains("data") ? fields.at("data").path(false)
                                        : fs::absolute(file.parent_path() / "clnn-data");
  if (fields.contains("keep-days")) site.keep_days = fields.at("keep-days").number(0.01, 36500);
  read_server(fields, site);
  try {
    read_cameras(fields, site);
  } catch (const fs::filesystem_error& error) {
    root.refuse("{}", error.what());
  }
  return site;
}

Site read_site(const fs::path& file, const fs::path& data) {
  return parse_site(
      with_context("cannot read " + file.string(), [&] { return read_file(file, kMaxFileMib); }),
      file, data);
}

}  // namespace clnn::gst
