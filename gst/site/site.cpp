#include "gst/site/site.h"

#include <algorithm>

#include "clnn/engine.hpp"
#include "engine/models/labels.h"

namespace clnn::gst {
namespace {

bool runs_on_a_device(const Stage& stage) {
  return stage.settings.contains("model") || stage.element == "cloverlay";
}

}  // namespace

std::string Stage::value(const std::string& name) const {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second.value;
}

const Stage* CameraSetup::find(std::string_view element) const {
  const auto found = std::ranges::find(stages, element, &Stage::element);
  return found == stages.end() ? nullptr : &*found;
}

std::vector<std::string> CameraSetup::blurred_labels() const {
  const Stage* overlay = find("cloverlay");
  return split_list(overlay != nullptr ? overlay->value("blur-labels") : "");
}

void spread_over_gpus(Site& site, const std::vector<DeviceInfo>& devices,
                      std::map<std::string, size_t>& assigned) {
  const DeviceInfo best = select_device(devices, "gpu");
  std::map<size_t, int> loads;  // By the device's index.
  for (size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& device = devices[index];
    if (device.api == best.api && device.kind == best.kind && device.platform == best.platform)
      loads[index] = 0;
  }
  if (loads.size() < 2) return;
  std::vector<CameraSetup*> free;
  std::map<std::string, size_t> kept;
  for (CameraSetup& camera : site.cameras) {
    if (std::ranges::any_of(camera.stages,
                            [](const Stage& stage) { return stage.settings.contains("device"); }))
      continue;
    free.push_back(&camera);
    if (const auto old = assigned.find(camera.name); old != assigned.end())
      ++loads[kept[camera.name] = old->second];
  }
  for (CameraSetup* camera : free) {
    if (!kept.contains(camera->name))
      ++loads[kept[camera->name] = std::ranges::min_element(loads, {}, [](const auto& each) {
                                     return each.second;
                                   })->first];
    for (Stage& stage : camera->stages) {
      if (runs_on_a_device(stage)) stage.settings["device"] = {std::to_string(kept[camera->name])};
    }
  }
  assigned = std::move(kept);
}

}  // namespace clnn::gst
