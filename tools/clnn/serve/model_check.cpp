#include "tools/clnn/serve/model_check.h"

#include "engine/base/error.h"
#include "engine/models/labels.h"
#include "engine/models/near_labels.h"
#include "engine/models/prepared_model.h"
#include "gst/index/embedder.h"
#include "gst/infer/inference_element.h"
#include "gst/zones/zone_file.h"
#include "tools/clnn/serve/camera_pipeline.h"

namespace clnn::tool {
namespace {

using Vocabularies = std::vector<std::shared_ptr<const Vocabulary>>;

void require_labels(const std::string& setting, const std::vector<std::string>& labels,
                    const Vocabularies& vocabularies) {
  if (!labels.empty()) require_known(setting, labels, {vocabularies});
}

void check_zones(const gst::Stage& stage, const Vocabularies& vocabularies, const char*& subject) {
  subject = "object-class";
  require_labels(subject, split_list(stage.value(subject)), vocabularies);
  for (const auto& [key, kind] : {std::pair("zones", gst::ZoneState::Kind::zone),
                                  {"tripwires", gst::ZoneState::Kind::tripwire}}) {
    gst::ZoneList list;
    list.add_inline(kind, stage.value(subject = key));
    for (const gst::Zone& zone : list.zones)
      require_labels("The " + name_of(zone), zone.labels, vocabularies);
  }
}

}  // namespace

const ModelDescription& ModelCheck::describe(const ModelOptions& options) {
  const auto written = std::filesystem::last_write_time(options.model);
  for (const Known& each : models_) {
    if (each.options.model == options.model && each.options.hints == options.hints &&
        each.written == written)
      return each.description;
  }
  OnnxModel file = read_onnx_model(options.model);
  return models_
      .emplace_back(
          options, written,
          with_context("cannot use the model " + options.model.string(),
                       [&] { return prepare_model(std::move(file), options.hints).description; }))
      .description;
}

const Tokenizer& ModelCheck::tokenizer(const PromptedModel& files) {
  for (const auto& each : tokenizers_) {
    if (each.first == files) return each.second;
  }
  return tokenizers_.emplace_back(std::piecewise_construct, std::tuple(files), std::tuple(files))
      .second;
}

void ModelCheck::check_model(const gst::Stage& stage, Vocabularies& vocabularies,
                             const char*& subject) {
  const gst::Ref<GstElement> made = make_element(stage);
  const auto& element = gst::Element::of<gst::InferenceElement>(made.get());
  const gst::RegionChoice regions = element.read_region_choice();
  const ModelSettings settings = element.read_model_settings();
  subject = "model";
  const ModelDescription& model = describe(settings.options);
  subject = stage.settings.contains("labels") ? "labels" : "prompts";
  const std::vector<std::string> labels = all_classes(named_classes(settings, model), model);
  for (const std::string& prompt : settings.prompts)
    tokenizer({settings.options.model, settings.text_model}).tokens(prompt);
  subject = "object-class";
  if (regions.of_objects) require_known(subject, regions.labels, {vocabularies});
  subject = "classes";
  if (model.task == Task::detect)
    vocabularies.push_back(
        ClassChoice(settings.classes, settings.options.model.stem(), labels).vocabulary());
}

void ModelCheck::check(const gst::Site& site, const gst::CameraSetup& camera) {
  Vocabularies vocabularies;
  for (const gst::Stage& stage : camera.stages) {
    const char* subject = "";
    try {
      if (stage.element == "clzones") {
        check_zones(stage, vocabularies, subject);
      } else if (stage.element == "cloverlay") {
        std::vector<std::string> labels = camera.blurred_labels();
        std::erase(labels, "*");
        require_labels("blur", labels, vocabularies);
      } else if (stage.element == "clindex") {
        const std::string model = stage.value(subject = "model");
        gst::require_embedder(
            describe(
                {model, {.task = Task::classify, .side_file = read_model_info(model).side_file}}),
            model);
      } else if (stage.settings.contains("model")) {
        check_model(stage, vocabularies, subject);
      }
    } catch (const Error& error) {
      const auto setting = stage.settings.find(subject);
      const int line = setting != stage.settings.end() && setting->second.line > 0
                           ? setting->second.line
                           : stage.line;
      fail("{}camera \"{}\": {}",
           site.file.empty() ? "" : fmt::format("{}:{}: ", site.file.string(), line), camera.name,
           error.what());
    }
  }
}

}  // namespace clnn::tool
