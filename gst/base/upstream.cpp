#include "gst/base/upstream.h"

#include <gst/base/gstaggregator.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/models/near_labels.h"
#include "gst/meta/regions.h"
#include "gst/support/element.h"
#include "gst/support/pipeline_graph.h"
#include "gst/video/packet_tap.h"

namespace clnn::gst {
namespace {

using Objects = Contribution::Objects;

// A pipeline may hold a loop.
constexpr size_t kMostPads = 100'000;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool follows_geometry() {
  guint major = 0;
  guint minor = 0;
  guint unused = 0;
  gst_version(&major, &minor, &unused, &unused);
  return major > 1 || minor >= 28;
}

bool keeps_results(GstElement* element) {
  const std::string_view kind = factory_name(element);
  return GST_IS_BIN(element) || Element::is_ours(element) ||
         is_among(kind, {"capsfilter", "clocksync", "concat", "funnel", "identity",
                         "input-selector", "multiqueue", "queue", "queue2", "tee", "valve",
                         "videoconvert", "videoconvertscale", "videorate", "videoscale"}) ||
         (follows_geometry() &&
          is_among(kind, {"compositor", "videobox", "videocrop", "videoflip"}));
}

// Whether it is an application's, or of a plugin that we know nothing about.
bool may_add_objects(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  if (!factory) return G_OBJECT_TYPE(element) != GST_TYPE_BIN;
  if (Element::is_ours(element) || GST_IS_BIN(element)) return false;
  if (is_among(factory_name(element), {"appsrc", "proxysrc"})) return true;
  const auto plugin = adopt(gst_plugin_feature_get_plugin(GST_PLUGIN_FEATURE(factory)));
  const std::string_view source = plugin ? gst_plugin_get_source(plugin.get()) : "";
  if (is_among(source, {"gstreamer", "gst-plugins-base", "gst-plugins-good", "gst-plugins-ugly",
                        "gst-libav"})) {
    return false;
  }
  const std::string_view kind = gst_element_factory_get_metadata(factory, "klass");
  return source != "gst-plugins-bad" ||
         std::ranges::none_of(std::array{"Codec", "Converter", "Demuxer", "Hardware", "Source"},
                              [&](const char* word) { return kind.find(word) != kind.npos; });
}

// An application may add objects in a probe. Ready-made bins have probes of their own.
bool has_foreign_probe(GstPad* pad) {
  for (auto owner = adopt(gst_object_get_parent(GST_OBJECT(pad))); owner;
       owner = adopt(gst_object_get_parent(owner.get()))) {
    if (GST_IS_BIN(owner.get()) &&
        !is_among(factory_name(GST_ELEMENT(owner.get())), {"", "bin", "pipeline"})) {
      return false;
    }
  }
  const int own_probes = has_packet_tap(pad) ? 1 : 0;
  GST_OBJECT_LOCK(pad);
  const bool has_probe = pad->num_probes > own_probes;
  GST_OBJECT_UNLOCK(pad);
  return has_probe;
}

std::string describe(GstElement* element) {
  return OwnedString(gst_element_get_name(element)).get();
}

struct Loss {
  std::string model_element;
  std::string suspect;
};

// One look at all that lies upstream of a pad.
class Survey {
 public:
  Survey(const std::vector<Stamp>& stamps, const std::set<const GstElement*>& heard_from)
      : stamps_(stamps), heard_from_(heard_from) {}

  // What lies between a pad and the element that asks.
  struct Path {
    std::string suspect;     // The first element after the pad that may drop results.
    bool delivered = false;  // They were drawn or published before that element.
    bool mixed = false;      // A mixer's frame need not hold one of every input.
  };

  // NOLINTNEXTLINE(misc-no-recursion): only where streams join, and each pad once.
  std::optional<Loss> visit(GstPad* sink, Path path) {
    std::optional<Loss> loss;
    std::vector<Ref<GstPad>> inputs{share(sink)};
    while (inputs.size() == 1) {
      const auto peer = adopt(gst_pad_get_peer(inputs[0].get()));
      if (!peer || ++pads_ > kMostPads) return loss;
      is_open |= has_foreign_probe(inputs[0].get()) || has_foreign_probe(peer.get());
      const auto element = adopt(gst_pad_get_parent_element(peer.get()));
      is_open |= !element && !GST_IS_PROXY_PAD(peer.get());
      if (element) {
        const std::optional<Loss> lost_here = pass(element.get(), path);
        if (!loss) loss = lost_here;
      }
      inputs = inputs_of(peer.get());
      if (inputs.size() > 1) {
        const bool mixes = element && GST_IS_AGGREGATOR(element.get());
        const std::optional<Loss> lost_before = visit_branches(inputs, path, mixes);
        if (!loss) loss = lost_before;
      }
    }
    return loss;
  }

  KnownLabels known;
  bool has_tracker = false;
  bool is_open = false;     // Something may add objects with labels that we cannot know.
  bool is_pending = false;  // A model on another branch is not built yet.

 private:
  // A mixer takes frames from all of its inputs, and a selector or a funnel from any one.
  // NOLINTNEXTLINE(misc-no-recursion)
  std::optional<Loss> visit_branches(const std::vector<Ref<GstPad>>& inputs, Path path,
                                     bool mixes) {
    path.mixed |= mixes;
    std::optional<Loss> loss;
    bool one_is_whole = false;
    for (const Ref<GstPad>& input : inputs) {
      if (!branches_.insert(input.get()).second) continue;
      const std::optional<Loss> lost = visit(input.get(), path);
      one_is_whole |= !lost && gst_pad_is_linked(input.get());
      if (lost && (!loss || loss->suspect.empty())) loss = lost;
    }
    return mixes || !one_is_whole ? loss : std::nullopt;
  }

  std::optional<Loss> pass(GstElement* element, Path& path) {
    is_open |= may_add_objects(element);
    if (!keeps_results(element)) {
      path.suspect = describe(element);
      path.delivered = false;
    }
    if (!Element::is_ours(element)) return {};
    const Contribution given = Element::of(element).contribution();
    path.delivered |= given.delivers;
    has_tracker |= given.tracks;
    const bool is_stamped = std::ranges::count(stamps_, element, &Stamp::element) > 0;
    const bool is_missing = given.stamps && !is_stamped;
    // A second model, after the first one's results have served, starts afresh.
    if (is_missing && path.delivered && !stamps_.empty() && !path.mixed) return {};

    is_open |= given.objects == Objects::of_any_label;
    if (given.objects == Objects::of_vocabulary) {
      if (given.vocabulary) known.vocabularies.push_back(given.vocabulary);
      is_pending |= !given.vocabulary;
    }
    if (!is_missing || (path.mixed && (path.suspect.empty() || heard_from_.contains(element) ||
                                       (path.delivered && !stamps_.empty())))) {
      return {};
    }
    return Loss{describe(element), path.suspect};
  }

  const std::vector<Stamp>& stamps_;
  const std::set<const GstElement*>& heard_from_;
  std::set<const GstPad*> branches_;
  size_t pads_ = 0;
};

[[noreturn]] void report(const Loss& loss, GstPad* sink) {
  const std::string reader = describe(adopt(gst_pad_get_parent_element(sink)).get());
  const std::string culprit = loss.suspect.empty() ? "the element that drops them" : loss.suspect;
  fail("The results of {0} were lost before they reached {1}{2}. Put {3} before {0}, or after {1}.",
       loss.model_element, reader,
       loss.suspect.empty() ? "" : fmt::format(", as {} does not pass them on", loss.suspect),
       culprit);
}

}  // namespace

void UpstreamCheck::observe(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_CAPS || type == GST_EVENT_STREAM_START) passed_.reset();
}

void UpstreamCheck::check(GstPad* sink, GstBuffer* buffer,
                          const std::vector<WantedLabels>& wanted) {
  static const std::vector<Stamp> kNoStamps;
  const Record* record = stored_record(buffer);
  const std::vector<Stamp>& stamps = record ? record->stamps : kNoStamps;
  if (passed_ && passed_->stamps == stamps && passed_->wanted == wanted) return;

  for (const Stamp& stamp : stamps) heard_from_.insert(stamp.element);
  Survey survey(stamps, heard_from_);
  if (const std::optional<Loss> loss = survey.visit(sink, {})) report(*loss, sink);
  may_have_tracks_ = survey.has_tracker || survey.is_open || survey.known.vocabularies.empty();
  if (survey.is_pending) return;

  KnownLabels& known = survey.known;
  // Frames may have come from another pipeline, and with objects that nothing here accounts for.
  for (const Stamp& stamp : stamps) {
    if (stamp.vocabulary) known.vocabularies.push_back(stamp.vocabulary);
  }
  for (const RegionMeta* region : regions_of(buffer)) {
    if (region->roi_type != 0) known.seen.emplace_back(g_quark_to_string(region->roi_type));
  }
  known.is_complete = !survey.is_open && (!known.vocabularies.empty() || known.seen.empty());
  for (const auto& [setting, labels] : wanted) require_known(setting, labels, known);
  passed_ = {stamps, wanted};
}

}  // namespace clnn::gst
