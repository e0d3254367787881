#include "gst/record/privacy.h"

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/error.h"
#include "gst/support/element.h"
#include "gst/support/pipeline_graph.h"

namespace clnn::gst {
namespace {

using Elements = std::map<GstElement*, Ref<GstElement>>;

Elements upstream_of(GstElement* element) {
  Elements found;
  std::vector<Ref<GstPad>> inputs{adopt(gst_element_get_static_pad(element, "sink"))};
  std::map<GstPad*, Ref<GstPad>> seen;
  while (!inputs.empty()) {
    const auto peer = adopt(gst_pad_get_peer(inputs.back().get()));
    inputs.pop_back();
    if (!peer || !seen.emplace(peer.get(), peer).second) continue;
    const auto owner = adopt(gst_pad_get_parent_element(peer.get()));
    if (owner && !GST_IS_BIN(owner.get())) found.emplace(owner.get(), owner);
    std::ranges::move(inputs_of(peer.get()), std::back_inserter(inputs));
  }
  return found;
}

bool is_foreign_effect(GstElement* element) {
  if (Element::is_ours(element) || factory_name(element) == "videorate") return false;
  const char* klass = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
  const auto is = [kind = std::string_view(klass ? klass : "")](const char* word) {
    return kind.find(word) != std::string_view::npos;
  };
  return std::ranges::any_of(std::array{"Effect", "Editor", "Overlay", "Compositor"}, is) &&
         !is("Converter") && !is("Deinterlace");
}

}  // namespace

void PrivacyCheck::survey(GstElement* recorder) {
  *this = {};
  recorder_ = factory_name(recorder);
  const Elements before = upstream_of(recorder);
  const auto is_before = [&](const auto& each) { return before.contains(each.first); };
  for (const auto& [element, reference] : before) {
    has_foreign_effect_ = has_foreign_effect_ || is_foreign_effect(element);
  }
  for (const Ref<GstElement>& each : elements_around(recorder)) {
    if (factory_name(each.get()) != "cloverlay") continue;
    if (before.contains(each.get())) {
      overlays_before_.push_back(each);
    } else if (std::ranges::any_of(upstream_of(each.get()), is_before)) {
      other_overlays_.push_back(each);
    }
  }
}

std::vector<std::string> PrivacyCheck::hidden_labels() const {
  std::vector<std::string> labels;
  for (const Ref<GstElement>& overlay : overlays_before_)
    std::ranges::move(Element::of(overlay.get()).contribution().hidden_labels,
                      std::back_inserter(labels));
  return labels;
}

bool PrivacyCheck::frames_hide_something() const {
  const std::vector<std::string> labels = hidden_labels();
  const bool background = std::ranges::any_of(overlays_before_, [](const Ref<GstElement>& overlay) {
    return Element::of(overlay.get()).contribution().hides_background;
  });
  const auto is_hidden = [&](const std::string& label) {
    return std::ranges::count(labels, label) + std::ranges::count(labels, "*") > 0;
  };
  for (const Ref<GstElement>& overlay : other_overlays_) {
    const Contribution given = Element::of(overlay.get()).contribution();
    if (std::ranges::all_of(given.hidden_labels, is_hidden) &&
        (background || !given.hides_background)) {
      continue;
    }
    fail(
        "{0} blurs this video, and the recordings would show what it hides. Put {1} after "
        "{0}.",
        OwnedString(gst_element_get_name(overlay.get())).get(), recorder_);
  }
  return has_foreign_effect_ || background || !labels.empty();
}

}  // namespace clnn::gst
