#include "tools/clnn/serve/service.h"

#include <fcntl.h>
#include <sys/file.h>

#include "engine/base/error.h"
#include "gst/site/page_edits.h"
#include "gst/site/site_shapes.h"
#include "gst/store/moment_store.h"
#include "gst/zones/zone_file.h"

namespace clnn::tool {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kLeastFreeBytes = 1 << 20;

// Recordings show people, so a new folder is its owner's alone.
FileDescriptor lock_folder(const fs::path& folder) {
  if (g_mkdir_with_parents(folder.c_str(), 0700) != 0)
    fail("cannot make the data folder {}: {}", folder.string(), g_strerror(errno));
  FileDescriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  require(lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0,
          "another clnn serve uses the data folder {}. Name another with --data", folder.string());
  return lock;
}

void require_in_picture(const gst::CameraSetup& camera, Size picture) {
  if (picture == Size{}) return;
  const gst::Stage& stage = *camera.find("clzones");
  gst::ZoneList list;
  list.add_inline(gst::ZoneState::Kind::zone, stage.value("zones"));
  list.add_inline(gst::ZoneState::Kind::tripwire, stage.value("tripwires"));
  if (!stage.value("ground").empty()) list.set_ground(stage.value("ground"));
  for (const gst::Zone& zone : list.zones)
    gst::first_scale(zone.state.points, picture, name_of(zone));
  if (list.ground) gst::first_scale(list.ground->corners(), picture, "ground");
}

void require_one_index_model(const gst::Site& site, gst::Database& database) {
  std::string first;
  for (const gst::CameraSetup& camera : site.cameras) {
    const gst::Stage* index = camera.find("clindex");
    if (index == nullptr || index->value("model") == first) continue;
    require(first.empty(), "{}:{}: all cameras must index with one model", site.file.string(),
            index->line);
    gst::require_index_model(database, {first = index->value("model")}, false);
  }
}

}  // namespace

gst::Site complete_site(gst::Site stated, ModelCheck& models, std::map<std::string, size_t>& gpus) {
  gst::apply_page_edits(stated);
  for (const gst::CameraSetup& camera : stated.cameras) models.check(stated, camera);
  const std::vector<DeviceInfo> devices = list_devices();
  for (const gst::CameraSetup& camera : stated.cameras) {
    for (const gst::Stage& stage : camera.stages) {
      const auto device = stage.settings.find("device");
      if (device == stage.settings.end()) continue;
      with_context(fmt::format("{}:{}", stated.file.string(), device->second.line),
                   [&] { select_device(devices, device->second.value); });
    }
  }
  if (resolve_selector("auto") == "auto" && !select_device(devices, "auto").is_cpu())
    gst::spread_over_gpus(stated, devices, gpus);
  return stated;
}

Service::Service(Reader reader)
    : reader_(std::move(reader)),
      stated_(reader_()),
      site_(complete_site(stated_, models_, gpus_)),
      lock_(lock_folder(site_.data)) {
  require_one_index_model(site_, database_.emplace(site_.data));
}

void Service::start() {
  writer_.emplace(site_.data, site_.recordings(), site_.keep_days);
  follow_site();
}

void Service::follow_site() {
  writer_->set_keep_days(site_.keep_days);
  std::erase_if(leaving_, [](const auto& each) { return each.second->has_stopped(); });
  std::map<std::string, std::unique_ptr<Camera>> old = std::exchange(cameras_, {});
  for (const gst::CameraSetup& setup : site_.cameras) {
    std::unique_ptr<Camera> camera;
    if (auto running = old.extract(setup.name)) camera = std::move(running.mapped());
    if (!camera || !camera->adjust(setup)) {
      if (auto left = leaving_.extract(setup.name)) camera = std::move(left.mapped());
      camera = std::make_unique<Camera>(setup, *writer_, site_.data, std::move(camera));
    }
    cameras_[setup.name] = std::move(camera);
  }
  for (const auto& each : old) each.second->request_stop();
  leaving_.merge(old);
}

void Service::reload() try {
  gst::Site stated = reader_();
  require(std::tie(stated.listen, stated.certificate, stated.key, stated.data) ==
                  std::tie(site_.listen, site_.certificate, site_.key, site_.data) &&
              stated.token.empty() == site_.token.empty(),
          "listen, tls, data, and whether there is a token change only at a restart");
  gst::Site site = complete_site(stated, models_, gpus_);
  require_one_index_model(site, *database_);
  stated_ = std::move(stated);
  site_ = std::move(site);
  reload_problem_.clear();
  follow_site();
} catch (const std::exception& error) {
  reload_problem_ =
      fmt::format("The site goes on as before, as its file cannot be used. {}", error.what());
  throw Error(reload_problem_);
}

void Service::edit(const std::string& name, const nlohmann::json& layout) {
  const auto current = std::ranges::find(site_.cameras, name, &gst::CameraSetup::name);
  gst::CameraSetup edited = *current;
  gst::set_layout(edited, layout);
  require_in_picture(edited, camera(name)->status().picture);
  models_.check({}, edited);
  gst::save_page_edits(site_, *std::ranges::find(stated_.cameras, name, &gst::CameraSetup::name),
                       gst::layout_of(edited));
  *current = std::move(edited);
  follow_site();
}

void Service::stop() {
  for (const auto& each : cameras_) each.second->request_stop();
  cameras_.clear();
  leaving_.clear();
  require(writer_->flush(), "the last events and counts are lost. {}", writer_->status().problem);
}

Camera* Service::camera(const std::string& name) const {
  const auto found = cameras_.find(name);
  return found == cameras_.end() ? nullptr : found->second.get();
}

bool Service::is_disk_full() const {
  std::error_code unknown;
  return fs::space(site_.data, unknown).available < kLeastFreeBytes;
}

std::vector<std::string> Service::problems() const {
  std::vector<std::string> all;
  if (is_disk_full())
    all.push_back(fmt::format(
        "The disk of {} is full. What is stored is safe, but nothing new can be recorded.",
        site_.data.string()));
  const StoreWriter::Status store = store_status();
  if (!store.problem.empty()) all.push_back(store.problem);
  if (store.lost_events > 0)
    all.push_back(fmt::format("{} events found no room in memory either. Their counts are kept.",
                              store.lost_events));
  if (!reload_problem_.empty()) all.push_back(reload_problem_);
  return all;
}

// A source that is no camera of the site any more must satisfy all of them.
bool Service::may_show(const std::string& source, const std::string& blurred) const {
  const auto hidden = nlohmann::json::parse(blurred).get<std::vector<std::string>>();
  const auto is_hidden = [&](const std::string& label) {
    return std::ranges::count(hidden, label) + std::ranges::count(hidden, "*") > 0;
  };
  return std::ranges::all_of(site_.cameras, [&](const gst::CameraSetup& each) {
    return (each.name != source && cameras_.contains(source)) ||
           std::ranges::all_of(each.blurred_labels(), is_hidden);
  });
}

}  // namespace clnn::tool
