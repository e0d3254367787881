#include "gst/video/stream_orientation.h"

#include <gst/video/video.h>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "gst/support/ref.h"
#include "gst/video/exif_orientation.h"
#include "gst/video/jpeg_exif.h"

namespace clnn::gst {
namespace {

// EXIF fits one segment of 64 KiB, and comes first or after JFIF's.
constexpr size_t kJpegHeaderBytes = size_t{256} << 10;
// A pipeline may hold a loop.
constexpr int kMostPadsUpstream = 1000;

// For a decoder that makes no tag of the EXIF, or gets it in pieces.
Orientation orientation_of_source_file(GstPad* sink) try {
  const auto query = adopt(gst_query_new_uri());
  char* uri = nullptr;
  if (gst_pad_peer_query(sink, query.get())) gst_query_parse_uri(query.get(), &uri);
  if (!uri) return {};
  const OwnedString path(g_filename_from_uri(OwnedString(uri).get(), nullptr, nullptr));
  // Reading a pipe would take the source's bytes.
  if (!path || !g_file_test(path.get(), G_FILE_TEST_IS_REGULAR)) return {};
  const std::string header = read_start(path.get(), kJpegHeaderBytes);
  return orientation_in_exif(exif_block(header)).value_or(Orientation{});
} catch (const Error&) {
  return {};  // The source reports a file that cannot be read.
}

// Null at a source, and where streams are mixed.
Ref<GstPad> only_input_of(GstPad* source_pad) {
  const Owned<GstIterator, gst_iterator_free> links(gst_pad_iterate_internal_links(source_pad));
  std::vector<Ref<GstPad>> inputs;
  const auto collect = [](const GValue* pad, gpointer to) {
    static_cast<std::vector<Ref<GstPad>>*>(to)->push_back(share(GST_PAD(g_value_get_object(pad))));
  };
  if (links) gst_iterator_foreach(links.get(), collect, &inputs);
  return inputs.size() == 1 ? inputs[0] : Ref<GstPad>();
}

struct Upstream {
  bool follows_tags = false;  // An element has turned the picture as its tag says,
  bool rotated = false;       // or as the user does.
  bool has_one_source = false;
};

// videoflip and its kin may pass the tag on, though it is no longer true.
Upstream look_upstream(GstPad* sink) {
  Upstream found;
  Ref<GstPad> input = share(sink);
  for (int step = 0; input && step < kMostPadsUpstream; ++step) {
    const auto peer = adopt(gst_pad_get_peer(input.get()));
    if (!peer) break;
    const auto element = adopt(gst_pad_get_parent_element(peer.get()));
    found.has_one_source = element && !GST_IS_BIN(element.get()) &&
                           GST_OBJECT_FLAG_IS_SET(element.get(), GST_ELEMENT_FLAG_SOURCE);
    if (element && g_object_class_find_property(G_OBJECT_GET_CLASS(element.get()),
                                                "video-direction") != nullptr) {
      GstVideoOrientationMethod method{};
      g_object_get(element.get(), "video-direction", &method, nullptr);
      if (method == GST_VIDEO_ORIENTATION_AUTO) {
        found.follows_tags = true;
      } else if (method != GST_VIDEO_ORIENTATION_IDENTITY) {
        found.rotated = true;
      }
    }
    input = only_input_of(peer.get());
  }
  return found;
}

}  // namespace

void StreamOrientation::observe(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) *this = {};
  if (GST_EVENT_TYPE(event) != GST_EVENT_TAG) return;
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  // A list replaces the last one of its scope.
  std::optional<Orientation>& tagged = tagged_.at(gst_tag_list_get_scope(tags));
  const std::optional<Orientation> now = orientation_in(tags);
  if (now || tagged) settled_.reset();
  tagged = now;
}

Orientation StreamOrientation::get(GstPad* sink) {
  if (settled_) return *settled_;
  const Upstream upstream = look_upstream(sink);
  const auto tag =
      tagged_[GST_TAG_SCOPE_STREAM] ? tagged_[GST_TAG_SCOPE_STREAM] : tagged_[GST_TAG_SCOPE_GLOBAL];
  if (upstream.rotated || (tag && upstream.follows_tags)) return settled_.emplace();
  if (tag) return settled_.emplace(*tag);
  return settled_.emplace(upstream.has_one_source ? orientation_of_source_file(sink)
                                                  : Orientation{});
}

}  // namespace clnn::gst
