#include "gst/record/clip_file.h"

#include <fmt/core.h>

#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

constexpr GstClockTime kUsualFrameTime = GST_SECOND / 30;
constexpr size_t kUsualReorderDepth = 3;
constexpr const char* kMp4Muxer =
    "mp4mux fragment-duration=500 streamable=true trak-timescale=90000";
constexpr const char* kMatroskaMuxer = "matroskamux streamable=true";

// Empty for a codec that goes into Matroska as it is.
std::string_view parser_for(const GstCaps* caps) {
  const std::string_view codec = gst_structure_get_name(gst_caps_get_structure(caps, 0));
  if (codec == "video/x-h264") return "h264parse ! capsfilter caps=video/x-h264,stream-format=avc";
  if (codec == "video/x-h265") return "h265parse ! capsfilter caps=video/x-h265,stream-format=hvc1";
  return {};
}

// The length of the whole fragments at the start of an MP4's bytes. Each ends with its mdat box.
size_t whole_fragments(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 8;
  size_t length = 0;
  for (size_t start = 0; start + kHeaderBytes <= bytes.size();) {
    const size_t end = start + std::max<size_t>(GST_READ_UINT32_BE(&bytes[start]), kHeaderBytes);
    if (end <= bytes.size() && bytes.substr(start + 4, 4) == "mdat") length = end;
    start = end;
  }
  return length;
}

Ref<GstBuffer> stamped(GstBuffer* bytes, GstClockTime pts, GstClockTime dts) {
  auto buffer = adopt(gst_buffer_copy(bytes));
  GST_BUFFER_FLAG_UNSET(buffer.get(), GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_DECODE_ONLY);
  buffer->pts = pts;
  buffer->dts = dts;
  if (!GST_BUFFER_DURATION_IS_VALID(buffer.get())) buffer->duration = kUsualFrameTime;
  return buffer;
}

}  // namespace

ClipFile::ClipFile(std::shared_ptr<RecordFolder> folder, const Packet& first, const Stream& stream)
    : is_mp4_(!parser_for(first.caps.get()).empty()),
      name_(RecordFolder::new_name("clip") + (is_mp4_ ? ".mp4" : ".mkv")),
      stream_(stream),
      first_pts_(first.pts),
      file_(std::move(folder), name_) {
  if (!is_mp4_) return;
  // The stream may not have shown its B-frames yet.
  stream_.reorder_depth = std::max(stream.reorder_depth, kUsualReorderDepth);
  for (size_t i = 0; i < stream_.reorder_depth; ++i) unused_times_.push(i * kUsualFrameTime);
  parser_.emplace(std::string(parser_for(first.caps.get())), first.caps.get(),
                  [this](Ref<GstBuffer> frame, GstCaps* caps) {
                    if (!is_priming_) mux(std::move(frame), caps);
                  });
  if (!first.parameter_sets) return;
  is_priming_ = true;
  parser_->push(stamped(first.parameter_sets.get(), 0, 0));
  is_priming_ = false;
}

void ClipFile::add(const Packet& packet) {
  if (packet.pts < first_pts_) return;  // It needs frames from before the keyframe.
  const GstClockTime pts = packet.pts - first_pts_ + stream_.reorder_depth * kUsualFrameTime;
  unused_times_.push(pts);
  const GstClockTime dts = std::max(unused_times_.top(), last_dts_ ? *last_dts_ + GST_MSECOND : 0);
  unused_times_.pop();
  last_dts_ = dts;
  Ref<GstBuffer> frame = stamped(packet.bytes.get(), std::max(pts, dts), dts);
  if (parser_) {
    parser_->push(std::move(frame));
  } else {
    mux(std::move(frame), packet.caps.get());
  }
}

void ClipFile::mux(Ref<GstBuffer> frame, GstCaps* caps) {
  if (!muxer_) {
    const auto sized = adopt(gst_caps_copy(caps));
    if (!gst_structure_has_field(gst_caps_get_structure(caps, 0), "width")) {
      gst_caps_set_simple(sized.get(), "width", G_TYPE_INT, stream_.picture.width, "height",
                          G_TYPE_INT, stream_.picture.height, nullptr);
    }
    // A muxer has no pad until something links to it.
    muxer_.emplace(
        fmt::format("identity ! mux.video_0 {} name=mux", is_mp4_ ? kMp4Muxer : kMatroskaMuxer),
        sized.get(),
        [this](const Ref<GstBuffer>& bytes, GstCaps* /*caps*/) { store(bytes.get()); });
    muxer_->push(adopt(gst_event_new_tag(gst_tag_list_new(
        GST_TAG_IMAGE_ORIENTATION, orientation_tag(stream_.orientation).c_str(), nullptr))));
  }
  muxer_->push(std::move(frame));
}

void ClipFile::store(GstBuffer* bytes) {
  const size_t start = unwritten_.size();
  unwritten_.resize(start + gst_buffer_get_size(bytes));
  gst_buffer_extract(bytes, 0, &unwritten_[start], unwritten_.size() - start);
  // Of matroskamux's buffers, only a frame's own bytes have a duration.
  const bool ends_frame =
      GST_BUFFER_DURATION_IS_VALID(bytes) && !GST_BUFFER_FLAG_IS_SET(bytes, GST_BUFFER_FLAG_HEADER);
  const size_t whole = is_mp4_ ? whole_fragments(unwritten_) : ends_frame ? unwritten_.size() : 0;
  if (whole == 0) return;
  file_.append(std::string_view(unwritten_).substr(0, whole));
  unwritten_.erase(0, whole);
  file_.publish();
}

void ClipFile::finish() {
  if (parser_) parser_->finish();
  if (!muxer_) return;
  muxer_->finish();
  file_.append(unwritten_);
  file_.publish();
}

}  // namespace clnn::gst
