#include "gst/infer/loaded_model.h"

#include "engine/base/error.h"
#include "gst/support/text.h"

namespace clnn::gst {
namespace {

// Dictionaries leave out CTC's blank and the model's own last space, and a space on their last line
// cannot be told from a blank line.
constexpr int kUnlistedCharacters = 3;

std::vector<std::string> alphabet_from(std::vector<std::string> listed, int class_count) {
  if (std::ssize(listed) != class_count) listed.insert(listed.begin(), " ");
  if (std::ssize(listed) > class_count - kUnlistedCharacters) listed.resize(class_count);
  std::ranges::replace(listed, std::string(), std::string(" "));
  return listed;
}

}  // namespace

LoadedModel::LoadedModel(const std::shared_ptr<Engine>& engine, ModelSettings settings,
                         std::optional<Size> picture)
    : settings_(std::move(settings)),
      model_(VisionModel::open(engine, settings_.options, picture)),
      name_(valid_text(settings_.options.model.stem().c_str())) {
  const ModelDescription& model = description();
  std::vector<std::string> labels = settings_.labels.empty() ? model.labels : settings_.labels;
  if (model.reads_text) {
    require(!labels.empty(),
            "The model {} reads text, but does not say what its {} characters are. Set labels-file "
            "to its dictionary.",
            settings_.options.model.string(), model.class_count);
    if (!settings_.labels.empty()) labels = alphabet_from(std::move(labels), model.class_count);
  }
  named_ = labels.size();
  // A map of class numbers may not say how many there are.
  const size_t count =
      model.task == Task::segment && model.class_count == 0 ? 256 : model.class_count;
  labels.resize(std::max(named_, count));
  for (size_t i = 0; i < labels.size(); ++i) {
    labels[i] = labels[i].empty() ? fmt::format("{}", i) : valid_text(labels[i].c_str());
  }
  labels_ = std::make_shared<const std::vector<std::string>>(std::move(labels));
}

void LoadedModel::announce(const Element& element, const DeviceInfo& device) const {
  const ModelDescription& model = description();
  const std::string path = settings_.options.model.string();
  element.post(GST_MESSAGE_INFO,
               fmt::format("Running {} on {} ({}) in {}, with {}{}: {}", path, device.name,
                           device.platform, name_of(model_->precision()),
                           model.preset.empty() ? "" : "preset=" + model.preset + " ",
                           to_string(model.recipe), model.reason));
  const size_t listed = settings_.labels.size();
  const bool fits = model.reads_text ? listed <= named_ && std::cmp_equal(named_, model.class_count)
                                     : std::cmp_equal(listed, model.class_count);
  if (listed > 0 && model.class_count > 0 && !fits) {
    element.post(GST_MESSAGE_WARNING, fmt::format("There are {} labels for the {} classes of {}. A "
                                                  "class with no label is named by its number.",
                                                  listed, model.class_count, path));
  }
}

std::string LoadedModel::label(int class_index) const { return label(0, class_index); }

std::string LoadedModel::label(int first, int number) const {
  const int64_t index = int64_t{first} + number;
  return index >= 0 && std::cmp_less(index, named_) ? (*labels_)[index] : fmt::format("{}", number);
}

}  // namespace clnn::gst
