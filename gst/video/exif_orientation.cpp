#include "gst/video/exif_orientation.h"

#include <gst/tag/tag.h>

#include <mutex>
#include <vector>

#include "gst/support/ref.h"
#include "gst/support/subtype.h"
#include "gst/video/jpeg_exif.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

using Tags = Owned<GstTagList, gst_tag_list_unref>;

// Of the picture that a decoder is at. Empty until one is turned, so that a container's tag holds.
using PictureOrientation = std::optional<Orientation>;

GstPadProbeReturn read_picture(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
  auto& current = *static_cast<PictureOrientation*>(data);
  GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(info);
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ)) return GST_PAD_PROBE_OK;
  const std::string_view jpeg(reinterpret_cast<const char*>(map.data), map.size);
  if (jpeg.starts_with("\xFF\xD8\xFF")) {
    const Orientation stated = orientation_in_exif(exif_block(jpeg)).value_or(Orientation{});
    if (current || stated.mirrored || stated.quarter_turns != 0) current = stated;
  }
  gst_buffer_unmap(buffer, &map);
  return GST_PAD_PROBE_OK;
}

Tags stream_tags_on(GstPad* pad) {
  for (guint i = 0; const auto event = adopt(gst_pad_get_sticky_event(pad, GST_EVENT_TAG, i));
       ++i) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event.get(), &tags);
    if (gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_STREAM) return Tags(gst_tag_list_copy(tags));
  }
  return Tags(gst_tag_list_new_empty());
}

// jpegdec gives each picture out before it takes the next.
GstPadProbeReturn tag_picture(GstPad* pad, GstPadProbeInfo* /*info*/, gpointer data) {
  const auto& current = *static_cast<PictureOrientation*>(data);
  if (!current) return GST_PAD_PROBE_OK;
  const std::string name = orientation_tag(*current);
  Tags tags = stream_tags_on(pad);
  if (const auto sent = orientation_in(tags.get()); sent && orientation_tag(*sent) == name)
    return GST_PAD_PROBE_OK;
  gst_tag_list_add(tags.get(), GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, name.c_str(),
                   nullptr);
  gst_pad_push_event(pad, gst_event_new_tag(tags.release()));
  return GST_PAD_PROBE_OK;
}

bool is_jpeg_decoder(gpointer element) {
  return std::string_view(G_OBJECT_TYPE_NAME(element)) == "GstJpegDec";
}

bool is_ours(gpointer element) {
  return g_object_get_qdata(G_OBJECT(element), state_quark()) != nullptr;
}

void watch(GstElement* decoder) {
  auto orientation = std::make_unique<PictureOrientation>();
  const auto destroy = [](gpointer data) { delete static_cast<PictureOrientation*>(data); };
  if (!g_object_replace_data(G_OBJECT(decoder), "clnn-orientation", nullptr, orientation.get(),
                             destroy, nullptr)) {
    return;
  }
  gst_pad_add_probe(adopt(gst_element_get_static_pad(decoder, "sink")).get(),
                    GST_PAD_PROBE_TYPE_BUFFER, read_picture, orientation.get(), nullptr);
  gst_pad_add_probe(adopt(gst_element_get_static_pad(decoder, "src")).get(),
                    GST_PAD_PROBE_TYPE_BUFFER, tag_picture, orientation.release(), nullptr);
}

// Every bin around the new element emits this signal.
gboolean on_element_added(GSignalInvocationHint* /*hint*/, guint /*count*/, const GValue* arguments,
                          gpointer /*data*/) {
  gpointer added = g_value_get_object(&arguments[2]);
  if (!is_jpeg_decoder(added) && !is_ours(added)) return TRUE;
  using Elements = std::vector<Ref<GstElement>>;
  Elements elements;
  const auto collect = [](const GValue* each, gpointer to) {
    static_cast<Elements*>(to)->push_back(share(GST_ELEMENT(g_value_get_object(each))));
  };
  const Owned<GstIterator, gst_iterator_free> all(
      gst_bin_iterate_recurse(GST_BIN(g_value_get_object(&arguments[0]))));
  while (gst_iterator_foreach(all.get(), collect, &elements) == GST_ITERATOR_RESYNC)
    gst_iterator_resync(all.get());
  if (std::ranges::none_of(elements, is_ours, &Ref<GstElement>::get)) return TRUE;
  for (const auto& element : elements) {
    if (is_jpeg_decoder(element.get())) watch(element.get());
  }
  return TRUE;
}

}  // namespace

std::optional<Orientation> orientation_in(const GstTagList* tags) {
  const char* text = nullptr;
  if (!tags || !gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &text))
    return {};
  return parse_orientation(text);
}

std::optional<Orientation> orientation_in_exif(std::string_view exif) {
  if (exif.empty()) return {};
  const auto block = adopt(gst_buffer_new_memdup(exif.data(), exif.size()));
  return orientation_in(Tags(gst_tag_list_from_exif_buffer_with_tiff_header(block.get())).get());
}

// Looking upstream at the first frame would be too late: with a queue between, the decoder is
// several pictures ahead by then.
void make_jpeg_decoders_tag_orientation() {
  static std::once_flag once;
  std::call_once(once, [] {
    g_type_class_ref(GST_TYPE_BIN);  // Its signals exist from then on.
    g_signal_add_emission_hook(g_signal_lookup("deep-element-added", GST_TYPE_BIN), 0,
                               on_element_added, nullptr, nullptr);
  });
}

}  // namespace clnn::gst
